"""Starting the server: everything that can be wrong is found before it takes its first request."""

import re
import socket
from collections.abc import Callable, Sequence
from ipaddress import ip_address
from pathlib import Path

from dwenv.agents.llm.cache import keeping_replies
from dwenv.arguments import checked
from dwenv.errors import DwenvError, require_extra
from dwenv.files.text import PathLike

_USUAL_PORTS = range(8000, 8010)
_BACKLOG = 2048


@checked
def serve(
    study: PathLike | None = None,
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    out: PathLike | None = None,
    agents: Sequence[str] = (),
    rules: Sequence[str] = (),
    allow_hosts: Sequence[str] = (),
    ready: Callable[[str, Path], object] = print,
) -> None:
    """Serve free play, or the study that a TOML file describes, until interrupted.

    `agents` and `rules` list what players may pick. `allow_hosts` are the names under which a proxy or a tunnel passes
    requests on. `ready` is given the address and the folder, once the server listens.
    """
    require_extra("web", "serving games")
    from dwenv.web.app import run_app
    from dwenv.web.lobby import Lobby
    from dwenv.web.open_games import OpenGames
    from dwenv.web.result_files import ResultFiles
    from dwenv.web.store import open_store
    from dwenv.web.studies.enrolment import Enrolment

    if study and (agents or rules):
        raise DwenvError("a study's agents and rules go in its file")
    allow_hosts = list(map(_host_name, allow_hosts))
    folder = Path(out or Path("runs", Path(study).stem if study else "play"))
    entry = Enrolment(Path(study), folder) if study else Lobby(agents, rules)
    with _listen(host, port) as listener, open_store(folder, entry.manifest) as store, keeping_replies(folder):
        files = ResultFiles(folder, store, entry.manifest.settings.get("games"))
        files.write_all()
        bound, port = listener.getsockname()[:2]
        # Another site could point its own name at loopback, so there only the names that we know are answered.
        local = ["localhost", "127.0.0.1", "[::1]", _bracketed(host)]
        names = [*local, *allow_hosts] if allow_hosts or ip_address(bound).is_loopback else ["*"]
        shown = socket.gethostname() if ip_address(bound).is_unspecified else _bracketed(host)
        address = f"http://{shown}:{port}/{entry.query}"
        run_app(OpenGames(store, files, entry.agents), entry, names, listener, lambda: ready(address, folder))


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for each in _USUAL_PORTS if port is None else [port]:
        try:
            listener = socket.create_server((host, each), family=family, backlog=_BACKLOG)
        except (OSError, OverflowError, TypeError) as error:
            cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        else:
            # Else a reply's body can wait 40 ms for its headers to be acknowledged.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise DwenvError(f"cannot listen on {host}, port {each}: {cause}; choose another --port or --host")


def _host_name(given: str) -> str:
    """People paste a tunnel's whole address."""
    if not (found := re.fullmatch(r"(?:https?://)?([\w.-]+|\[[\da-f:]+\])(?::\d+)?(?:/.*)?", given.strip().lower())):
        raise DwenvError(f"{given!r:.80} is not a host's name, such as games.example.org")
    return found[1]


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
