"""Writing files that users may own or edit, without losing anything of theirs.

No look at a table can tell whether its owner has changed a cell. So dwenv remembers the checksum of each file that it
writes, as an empty file of that name in its cache. If the cache is cleared, fewer files can be replaced, never more.
"""

import codecs
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import file_digest
from itertools import count
from pathlib import Path

from dwenv.errors import DwenvError
from dwenv.files.folders import cache_folder
from dwenv.files.text import MEGABYTE, PathLike, replacing

# The markers that the cache could not take. A server writes the same file many times, and must still know its own.
_remembered: set[Path] = set()


def check_replaceable(path: PathLike) -> None:
    """Refuse a name before long work, unless the file is absent, empty, or exactly as dwenv wrote it."""
    if not is_replaceable(Path(path)):
        raise _refusal(path)


@contextmanager
def output_file(path: PathLike, *, set_aside: bool = False) -> Iterator[Path]:
    """A scratch path to write to. It then takes the place of `path`, if nothing of the user's is lost by that.

    Otherwise it is an error, or with `set_aside` the user's file is renamed. That is for names that dwenv chooses.
    """
    # A link stays a link, and the file that it names is written.
    target = Path(path).resolve()
    try:
        with replacing(target) as scratch:
            yield scratch
            if not is_replaceable(target) and not _starts_with(scratch, target):
                if not set_aside:
                    raise _refusal(path)
                _set_aside(target)
            _remember(scratch)
    except OSError as error:
        raise DwenvError(f"{path}: cannot be written: {error.strerror}") from None


def _refusal(path: PathLike) -> DwenvError:
    return DwenvError(
        f"{path}: exists, and is not an unchanged file that dwenv wrote; delete it or choose another name"
    )


def is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return not path.exists()
    return not path.stat().st_size or (marker := _marker(path)) in _remembered or marker.exists()


def _marker(path: Path) -> Path:
    with path.open("rb") as file:
        return cache_folder() / "written" / file_digest(file, "sha256").hexdigest()


def _remember(path: Path) -> None:
    _remembered.add(marker := _marker(path))
    # A cache that is full or read-only must not cost the user this result.
    with suppress(OSError):
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
        _remembered.remove(marker)


def _starts_with(new: Path, old: Path) -> bool:
    """Whether the new file holds all of the old one, apart from byte order marks."""
    if not old.is_file():
        return False
    with new.open("rb") as new_file, old.open("rb") as old_file:
        for file in (new_file, old_file):
            if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
                file.seek(0)
        return all(block == new_file.read(len(block)) for block in iter(lambda: old_file.read(MEGABYTE), b""))


def _set_aside(path: Path) -> None:
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    warnings.warn(f"{path} may hold changes of yours, so it is kept as {kept.name}", stacklevel=2)
