"""`dwenv train expert` and `dwenv train judge`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from dwenv.cli.output import note
from dwenv.cli.train import shared
from dwenv.errors import DwenvError, require_extra

Lang = Annotated[str, Option(help="zh or en.")]
Install = Annotated[bool, Option("--install", help="Agree to replace the bundled files.")]


def expert(
    out: shared.Out,
    lang: Lang = "zh",
    stage: Annotated[
        list[str] | None, Option(help="tables, reader, cracker, speaker or interceptor. Default: all.")
    ] = None,
    install: Install = False,
) -> None:
    """Make the bundled `expert` again, in place."""
    _make("expert", out, lang, stage, install)


def judge(
    out: shared.Out,
    lang: Lang = "zh",
    stage: Annotated[list[str] | None, Option(help="table, reader or attackers. Default: all.")] = None,
    install: Install = False,
) -> None:
    """Make the benchmark's `judge` and attackers again, in place. Its results are then not comparable."""
    _make("judge", out, lang, stage, install)


def _make(agent: str, out: Path, lang: str, stages: list[str] | None, install: bool) -> None:
    if not install:
        raise DwenvError(f"this replaces the installed {agent}'s tables and weights; pass --install to agree")
    require_extra("neural", "training")
    from dwenv.training.bundled.recipes import make_bundled

    make_bundled(agent, out, lang, stages or (), note)
