"""`dwenv serve`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dwenv.cli import options
from dwenv.cli.output import note, show, show_estimate


def serve(
    study: Annotated[Path | None, Argument(help="A study's TOML file. Without one, visitors play freely.")] = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="By default 8000, or the next that is free.")] = None,
    out: Annotated[
        Path | None,
        Option(help="Where the games are kept; give it again to go on. By default runs/play or runs/STUDY."),
    ] = None,
    host: Annotated[str, Option(help="The address to listen on. 0.0.0.0 lets other machines in.")] = "127.0.0.1",
    agent: Annotated[
        list[str] | None,
        Option(help="An agent to offer, as SPEC or NAME=SPEC. May be repeated. Default: bundled ones."),
    ] = None,
    rules: Annotated[list[str] | None, Option(help="Rules to offer. May be repeated. Default: the four sets.")] = None,
    allow_host: Annotated[
        list[str] | None, Option(help="The public name of a proxy or tunnel in front of the server. May be repeated.")
    ] = None,
    dry_run: options.DryRun = False,
) -> None:
    """Let people play in a browser, freely or in a study."""
    from dwenv import web

    def ready(address: str, folder: Path) -> None:
        show(f"Open {address}")
        note(f"The games go to {folder}, and `dwenv report {folder}` sums them up. Ctrl-C stops the server.")

    offers = {"agents": agent or (), "rules": rules or (), "allow_hosts": allow_host or ()}
    on_estimate = show_estimate(dry_run, per="game")
    try:
        web.serve(study, host=host, port=port, out=out, ready=ready, note=note, on_estimate=on_estimate, **offers)
    except KeyboardInterrupt:
        # Every game is saved by now. A normal exit would wait for any agent that is still thinking in a thread.
        os._exit(130)
