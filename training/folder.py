"""A training run's folder. Its `training.json` holds the run's settings, and names all that the run writes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from dwenv.errors import DwenvError
from dwenv.files.folders import LOCK_FILE, claim_folder, first_difference, remove
from dwenv.files.formats import read_json, short_checksum, write_json
from dwenv.files.text import PathLike

RUN_FILE = "training.json"
_VERSION = 1
# What `replacing` puts before a name, and a kill leaves behind.
_SCRATCH_PREFIX = re.compile(r"^\.\d+\.")


class Run(msgspec.Struct, frozen=True):
    version: int
    kind: str
    settings: dict[str, Any]
    writes: tuple[str, ...]


@contextmanager
def open_training(
    out: PathLike, kind: str, settings: object, writes: Sequence[str], *, overwrite: bool = False
) -> Iterator[Path]:
    """Hold the folder for one run. What an earlier run of this kind and these settings left is kept, to resume from.

    `settings` is a dict, a dataclass or a Struct. `writes` names every file and subfolder that the run may make
    directly in the folder: a later `overwrite` deletes those and nothing else.
    """
    folder = Path(out)
    run = Run(_VERSION, kind, msgspec.json.decode(msgspec.json.encode(settings, enc_hook=str)), tuple(writes))
    with claim_folder(folder, "training there", lambda: _check(folder, run, overwrite)) as earlier:
        for entry in folder.iterdir() if earlier else ():
            name = _SCRATCH_PREFIX.sub("", entry.name)
            if earlier and name in earlier.writes and (overwrite or name != entry.name):
                remove(entry)
        write_json(folder / RUN_FILE, run)
        yield folder


def read_run(folder: Path) -> Run:
    if not (folder / RUN_FILE).is_file():
        raise DwenvError(f"{folder}: not a training run's folder, as it has no {RUN_FILE}")
    return read_json(folder / RUN_FILE, Run, _VERSION)


def checksum(data: object) -> str:
    """Stands for the data among a run's settings, so that a run resumes after a file moves but not if it changes."""
    return short_checksum(msgspec.json.encode(data))


def _check(folder: Path, run: Run, overwrite: bool) -> Run | None:
    """Refuse a folder that is not this run's to use. Returns the run that it holds."""
    earlier = read_run(folder) if (folder / RUN_FILE).exists() else None
    names = {entry.name for entry in folder.glob("*") if not _SCRATCH_PREFIX.match(entry.name)} - {LOCK_FILE}
    if taken := sorted(names.intersection(run.writes).difference(earlier.writes if earlier else ())):
        raise DwenvError(f"{folder}: holds a {taken[0]} that no training run wrote; choose another folder")
    if overwrite:
        return earlier
    if earlier is None and names:
        raise DwenvError(f"{folder}: is not empty; choose another folder, or pass --overwrite to train there anyway")
    # A run that wrote nothing, say for a mistyped model's name, leaves nothing to protect.
    if (
        earlier
        and names.intersection(earlier.writes)
        and (change := first_difference({"kind": earlier.kind} | earlier.settings, {"kind": run.kind} | run.settings))
    ):
        raise DwenvError(f"{folder}: holds another run ({change}); choose another folder, or pass --overwrite")
    return earlier
