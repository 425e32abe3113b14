"""Starting the server: everything that can be wrong is found before it takes its first request."""

import re
import socket
from collections.abc import Callable, Sequence
from ipaddress import ip_address
from pathlib import Path

from dwenv.agents.llm.cache import keeping_replies
from dwenv.arguments import checked
from dwenv.errors import DwenvError, require_extra
from dwenv.evaluation.runs.estimates import OnEstimate
from dwenv.files.text import PathLike
from dwenv.web.listening import MAX_CONNECTIONS, listen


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
    note: Callable[[str], object] = print,
    on_estimate: OnEstimate | None = None,
) -> None:
    """Serve free play, or the study that a TOML file describes, until interrupted.

    `agents` and `rules` list what players may pick. `allow_hosts` are the names under which a proxy or a tunnel passes
    requests on. `ready` is given the address and the folder, once the server listens, and `note` each line that the
    host should read. `on_estimate` is first given the most that one game asks of each chat model.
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
    if on_estimate:
        on_estimate(list(entry.agents.estimates.values()))
    with listen(host, port) as listener, open_store(folder, entry.manifest) as store, keeping_replies(folder):
        files = ResultFiles(folder, store, entry.manifest.settings.get("games"))
        files.write_all()
        bound, port = listener.getsockname()[:2]
        # Another site could point its own name at loopback, so there only the names that we know are answered.
        local = ["localhost", "127.0.0.1", "[::1]", _bracketed(host)]
        names = [*local, *allow_hosts] if allow_hosts or ip_address(bound).is_loopback else ["*"]
        shown = socket.gethostname() if ip_address(bound).is_unspecified else _bracketed(host)
        address = f"http://{shown}:{port}/"
        notes = entry.notes_for_host(f"https://{allow_hosts[0]}/" if allow_hosts else address)
        if study and not allow_hosts and ip_address(bound).is_loopback:
            notes.append("Only this machine can open that link. For others, add a proxy and name it in --allow-host.")
        if listener.max_connections < MAX_CONNECTIONS:
            notes.append(f"The limit on open files (ulimit -Hn) allows only {listener.max_connections:,} connections.")

        def announce() -> None:
            ready(address + entry.query, folder)
            for line in notes:
                note(line)

        run_app(OpenGames(store, files, entry.agents), entry, names, listener, announce)


def _host_name(given: str) -> str:
    """People paste a tunnel's whole address."""
    if not (found := re.fullmatch(r"(?:https?://)?([\w.-]+|\[[\da-f:]+\])(?::\d+)?(?:/.*)?", given.strip().lower())):
        raise DwenvError(f"{given!r:.80} is not a host's name, such as games.example.org")
    return found[1]


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
