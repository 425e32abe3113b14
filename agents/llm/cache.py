"""A server's replies on disk, a file each, so that no request of a run is paid for twice."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from filelock import FileLock

from dwenv.agents.llm.replies import Reply
from dwenv.files.text import replacing

# The number is the format's version, so that no dwenv ever reads another format.
REPLIES_FOLDER = "replies-1"
# A context variable, so that it also reaches a chat model inside another agent, and ends with the run.
run_folder = ContextVar[Path | None]("run_folder", default=None)


@contextmanager
def keeping_replies(folder: Path | None) -> Iterator[None]:
    """Chat models that are asked within this block keep their replies, and count their budget, in `replies_folder`."""
    with replies_folder(folder) as chosen:
        token = run_folder.set(chosen)
        try:
            yield
        finally:
            run_folder.reset(token)


@contextmanager
def replies_folder(folder: Path | None) -> Iterator[Path]:
    """That of an enclosing `keeping_replies`, so that a job has one budget; else this one; else a temporary one."""
    folder = run_folder.get() or folder
    with nullcontext(folder) if folder else TemporaryDirectory() as chosen:
        yield Path(chosen).absolute()


def cached_reply(folder: Path, key: str, fetch: Callable[[], Reply]) -> Reply:
    """The reply that is stored under the key. It is fetched first if it is missing or damaged."""
    path = folder / REPLIES_FOLDER / key[:2] / f"{key[2:]}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    # Two workers may want the same reply at once. The second waits for the first one's.
    with FileLock(path.with_suffix(".lock")):
        with suppress(FileNotFoundError, UnicodeError, msgspec.DecodeError):
            return msgspec.json.decode(path.read_bytes(), type=Reply)
        reply = fetch()
        with replacing(path) as scratch:
            scratch.write_bytes(msgspec.json.encode(reply))
        return reply


def add_spent_tokens(folder: Path, spender: str, tokens: int) -> int:
    """Add to the tokens that an agent has paid for in this folder, in any process, and give the new total."""
    path = folder / REPLIES_FOLDER / f"spent-{spender}.txt"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        total = tokens + (int(path.read_text()) if path.exists() else 0)
        if tokens:
            with replacing(path) as scratch:
                scratch.write_text(str(total))
        return total


def key_of(request: object) -> str:
    return sha256(msgspec.json.encode(request, order="sorted")).hexdigest()
