"""`dwenv train expert`."""

from typing import Annotated

from typer import Option

from dwenv.cli.output import note
from dwenv.cli.train import shared
from dwenv.errors import DwenvError, require_extra


def expert(
    out: shared.Out,
    lang: Annotated[str, Option(help="zh or en.")] = "zh",
    stage: Annotated[
        list[str] | None, Option(help="tables, reader, speaker or cracker. May be repeated. Default: all.")
    ] = None,
    install: Annotated[bool, Option("--install", help="Agree to replace the bundled files.")] = False,
) -> None:
    """Make the bundled `expert` again, in place."""
    if not install:
        raise DwenvError("this replaces the installed expert's tables and weights; pass --install to agree")
    require_extra("neural", "training")
    from dwenv.training.expert import train_expert

    train_expert(out, lang, stage or (), note)
