"""A tournament written in a TOML file."""

from typing import Any

import msgspec
from msgspec import Struct

from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.files.formats import read_toml
from dwenv.files.text import PathLike
from dwenv.rules.records import Entrant


class _Team(Struct, forbid_unknown_fields=True):
    name: str | None = None
    agent: str | None = None
    encoder: str | None = None
    decoder: str | None = None
    interceptor: str | None = None


class _File(Struct, forbid_unknown_fields=True):
    entrants: list[str | _Team]
    deals: int | None = None
    seed: int | None = None
    rules: str | None = None
    lang: str | None = None
    deck: str | None = None
    vocabulary: str | int | None = None
    out: str | None = None
    workers: int | None = None
    self_play: bool | None = None
    decoder: str | None = None
    interceptor: str | None = None


@checked
def read_tournament(path: PathLike) -> dict[str, Any]:
    """The file's settings, as keyword arguments for `tournament`."""
    file = read_toml(path, _File)
    settings = {name: value for name, value in msgspec.structs.asdict(file).items() if value is not None}
    settings |= {name: settings[name].lower() for name in ("rules", "lang") if name in settings}
    return settings | {"entrants": [_entrant(path, number, team) for number, team in enumerate(file.entrants, 1)]}


def _entrant(path: PathLike, number: int, team: str | _Team) -> str | Entrant:
    if isinstance(team, str):
        return team
    specs = [spec or team.agent or "" for spec in (team.encoder, team.decoder, team.interceptor)]
    if not all(specs):
        raise DwenvError(f"{path}, entrant {number}: give `agent`, or all of `encoder`, `decoder` and `interceptor`")
    return Entrant(team.name or " / ".join(specs if len(set(specs)) > 1 else specs[:1]), *specs)
