"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
DryRun = Annotated[bool, Option("--dry-run", help="Estimate the calls and tokens of chat models, and make none.")]
Lang = Annotated[str | None, Option(help="zh or en. By default that of the data or deck that you give, else zh.")]
Rules = Annotated[
    str | None,
    Option(
        help="dogwhistle (the default), tabletop, tabletop3 or meta, with any changes, as in `meta,rounds=12,slots=5`."
    ),
]
Deck = Annotated[Path | None, Option(help="Your own keywords: one on each line, or a DogWhistle insider file.")]
Vocabulary = Annotated[
    str | None,
    Option(help="A file of clue words, or a number: the most to take of the bundled ones."),
]
RunFolder = Annotated[Path | None, Option(help="The folder; give it again to resume. By default a new one in runs/.")]
Workers = Annotated[int | None, Option(help="How many processes play. The default is 1.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Play on this Ray cluster; `local` starts one here.")]
Split = Annotated[str, Option(help="Which file of a DogWhistle folder: train, dev or test.")]
Encoding = Annotated[str, Option(help="The file's text encoding, such as gb18030.")]
SkipInvalid = Annotated[bool, Option("--skip-invalid", help="Go on past bad rows, and say how many there were.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Start again, deleting what an earlier run wrote there.")]


def size_or_path(vocabulary: str | None) -> int | str | None:
    return int(vocabulary) if vocabulary and vocabulary.isdecimal() else vocabulary
