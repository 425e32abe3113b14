"""The `dwenv` command."""

import io
import os
import sys
import warnings
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from dwenv.cli import benchmark, contests, evaluate, export, play, probe, replay, serve, train, vectors
from dwenv.cli.output import DryRunExit
from dwenv.errors import DwenvError
from dwenv.files.text import printable

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown")
app.command()(benchmark.benchmark)
app.command()(contests.tournament)
app.command()(contests.crossplay)
app.command()(contests.report)
app.command()(export.export)
app.command()(evaluate.evaluate)
app.command()(probe.probe)
app.command()(replay.replay)
app.command()(play.play)
app.command()(serve.serve)
app.add_typer(train.app, name="train")
app.add_typer(vectors.app, name="vectors")


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context, show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Decrypto for agents: tournaments, replays, accuracy and training.

    A spec names an agent: `expert`, `embedding`, `random` or another built-in, with options after commas, as in
    `embedding,vectors=stranger`; or a class of your own, as in `my_bots:Sly,k=3`. `NAME=SPEC` gives it a name.
    """
    if context.invoked_subcommand is None:
        typer.echo(f"dwenv {version('dwenv')}" if show_version else context.get_help())


def main(arguments: list[str] | None = None) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows gives a redirected stream an encoding that has no Chinese.
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _tell(f"warning: {message}")
            sys.exit(app(arguments, prog_name="dwenv", standalone_mode=False))
    except DryRunExit as dry_run:
        dry_run.show_result()
        sys.exit(0)
    except DwenvError as error:
        _fail(str(error))
    except typer.Abort:
        sys.exit(130)
    except typer.TyperException as error:
        _fail(getattr(error, "format_message", error.__str__)())
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _tell(message: str) -> None:
    print(f"dwenv: {printable(' '.join(message.splitlines()))}", file=sys.stderr)


def _fail(message: str) -> NoReturn:
    _tell(message)
    sys.exit(2)
