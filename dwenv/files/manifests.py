"""Output folders. A manifest says which job a folder holds, and only the same job may go on there."""

import re
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import msgspec
from filelock import FileLock, Timeout

from dwenv.errors import DwenvError
from dwenv.files.folders import remove
from dwenv.files.formats import read_json, write_json
from dwenv.files.text import PathLike

_VERSION = 1
_LOCK_FILE = ".lock"
# `replacing` puts this before a file's name while it writes, and a kill can leave such a file behind.
_SCRATCH_PREFIX = re.compile(r"^\.\d+\.")


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """`settings` must be equal for a job to resume. `writes` names all that the job may make directly in its folder."""

    file: ClassVar[str] = "manifest.json"
    needs_empty_folder: ClassVar[bool] = True

    version: int = _VERSION
    kind: str
    settings: dict[str, Any] = {}
    writes: tuple[str, ...] = ()

    @classmethod
    def of(cls, kind: str, settings: object, writes: tuple[str, ...]) -> Self:
        """`settings` is a dict, a dataclass or a Struct. It is stored as JSON, so it is compared in that form too."""
        return cls(kind=kind, settings=msgspec.json.decode(msgspec.json.encode(settings, enc_hook=str)), writes=writes)

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / cls.file).is_file():
            raise DwenvError(f"{folder}: not a run's folder, as it has no {cls.file}")
        return read_json(folder / cls.file, cls, _VERSION)

    def difference_from(self, saved: Self) -> str | None:
        """Why this job may not resume the saved one, if it may not."""
        return first_difference({"kind": saved.kind} | saved.settings, {"kind": self.kind} | self.settings)


AnyManifest = TypeVar("AnyManifest", bound=Manifest)


def new_folder(kind: str) -> Path:
    """A name under `runs/`. Its random end keeps apart the jobs that start in the same second."""
    return Path("runs", f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}")


@contextmanager
def open_folder(out: PathLike, manifest: Manifest, *, overwrite: bool | None = None) -> Iterator[Path]:
    """Make the folder, and hold its lock. What an earlier run of the same job left there is kept.

    `overwrite` deletes what the folder's earlier job wrote, and nothing else. It is `None` if there is no such option.
    """
    folder = Path(out)
    if folder.exists() and not folder.is_dir():
        raise DwenvError(f"{folder}: is a file, and a run needs a folder")
    # Before locking too, so that a folder that is refused gains no lock file.
    _job_to_resume(folder, manifest, overwrite)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK_FILE).acquire(timeout=0)
    except Timeout:
        raise DwenvError(f"{folder}: another process is using this folder") from None
    except OSError as error:
        raise DwenvError(f"{folder}: cannot write there: {error.strerror}") from None
    with lock:
        resumed = _job_to_resume(folder, manifest, overwrite)
        if (folder / manifest.file).exists():
            earlier_writes = manifest.read(folder).writes
            for entry in folder.iterdir():
                name = _SCRATCH_PREFIX.sub("", entry.name)
                if name in earlier_writes and (overwrite or name != entry.name):
                    remove(entry)
        if resumed is None:
            write_json(folder / manifest.file, manifest)
        yield folder


def first_difference(saved: Mapping[str, Any], wanted: Mapping[str, Any]) -> str | None:
    """The first setting that differs, in words."""
    for name in {**saved, **wanted}:
        old, new = saved.get(name), wanted.get(name)
        if old != new:
            nested = isinstance(old, dict) and isinstance(new, dict) and first_difference(old, new)
            return nested or f"its {name} is {old!r:.60}, not {new!r:.60}"
    return None


def _job_to_resume(folder: Path, manifest: AnyManifest, overwrite: bool | None) -> AnyManifest | None:
    """The saved manifest, or `None` if the job starts afresh. A folder that the job may not use is an error."""
    saved = manifest.read(folder) if (folder / manifest.file).exists() else None
    names = {entry.name for entry in folder.glob("*") if not _SCRATCH_PREFIX.match(entry.name)} - {_LOCK_FILE}
    saved_outputs = names.intersection(saved.writes if saved else ())
    if foreign := names.intersection(manifest.writes) - saved_outputs:
        raise DwenvError(f"{folder}: already holds a {min(foreign)} that this run did not write; choose another folder")
    if overwrite:
        return None
    advice = "choose another folder" + ("" if overwrite is None else ", or pass --overwrite")
    if saved is None and names and manifest.needs_empty_folder:
        raise DwenvError(f"{folder}: is not empty; {advice}")
    # A job that wrote nothing, for example because a model's name was mistyped, leaves nothing to protect.
    if saved is None or not saved_outputs:
        return None
    if difference := manifest.difference_from(saved):
        raise DwenvError(f"{folder}: holds another run ({difference}); {advice}")
    return saved
