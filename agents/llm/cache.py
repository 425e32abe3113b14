"""Replies on disk, a file each, so that no request is paid for twice."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec
from filelock import FileLock

from dwenv.agents.llm.replies import Reply
from dwenv.errors import AgentUnavailableError
from dwenv.files.folders import cache_folder
from dwenv.files.text import replacing

# Part of the path, so that no dwenv ever reads another format.
_CACHE_VERSION = 1


class ReplyCache:
    def __init__(self, root: Path | None) -> None:
        root = root or cache_folder()
        self._folder = root.expanduser().absolute() / f"replies-{_CACHE_VERSION}"

    def get(self, key: object, fetch: Callable[[], Reply]) -> Reply:
        """The reply stored under the key, which is fetched first if it is missing or damaged."""
        name = sha256(msgspec.json.encode(key, order="sorted")).hexdigest()
        path = self._folder / name[:2] / f"{name[2:]}.json"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Two workers may want the same reply at once. The second waits for the first one's.
            with FileLock(path.with_suffix(".lock")):
                with suppress(FileNotFoundError, UnicodeError, msgspec.DecodeError):
                    stored = msgspec.json.decode(path.read_bytes(), type=Reply)
                    # Earlier releases stored some of a server's failures as if they were replies.
                    if not stored.is_servers_failure:
                        return stored
                reply = fetch()
                with replacing(path) as scratch:
                    scratch.write_bytes(msgspec.json.encode(reply))
                return reply
        except OSError as error:
            raise AgentUnavailableError(f"cannot keep replies in {self._folder}: {error.strerror}") from None
