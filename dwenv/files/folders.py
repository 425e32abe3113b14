"""Output folders: each belongs to one run, and to one process at a time."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from dwenv.errors import DwenvError

LOCK_FILE = ".lock"
Found = TypeVar("Found")


@contextmanager
def claim_folder(folder: Path, doing: str, inspect: Callable[[], Found]) -> Iterator[Found]:
    """Make the folder and hold its lock. `doing` is what a rival process would be doing there.

    `inspect` raises if the folder is not this run's to use, and else tells what it holds.
    """
    if folder.exists() and not folder.is_dir():
        raise DwenvError(f"{folder}: is a file, and a run needs a folder")
    # Before locking too, so that a folder that is refused gains no lock file.
    inspect()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / LOCK_FILE).acquire(timeout=0)
    except Timeout:
        raise DwenvError(f"{folder}: another process is {doing}") from None
    except OSError as error:
        raise DwenvError(f"{folder}: cannot write there: {error.strerror}") from None
    with lock:
        yield inspect()


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def cache_folder() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("DWENV_CACHE") or caches / "dwenv")
