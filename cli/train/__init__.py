"""`dwenv train`."""

import typer

from dwenv.cli.train.bundled import expert, judge
from dwenv.cli.train.choice import choice
from dwenv.cli.train.cracker import cracker
from dwenv.cli.train.dual import dual
from dwenv.cli.train.generator import generator
from dwenv.cli.train.speakers import league, policy
from dwenv.cli.train.transfer import transfer

app = typer.Typer(help="Train agents. Needs the `neural` extra.", no_args_is_help=True)
app.command()(choice)
app.command()(dual)
app.command()(generator)
app.command()(transfer)
app.command()(policy)
app.command()(league)
app.command()(cracker)
app.command()(expert)
app.command()(judge)
