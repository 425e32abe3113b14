"""Keeping a run's folder to one process."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from dwenv.errors import DwenvError

LOCK_FILE = ".lock"


def lock_folder(folder: Path, doing: str) -> AbstractContextManager[object]:
    """Make the folder and take its lock, which leaving the result releases. `doing` is what a rival would be doing."""
    if folder.exists() and not folder.is_dir():
        raise DwenvError(f"{folder}: is a file, and a run needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(folder / LOCK_FILE).acquire(timeout=0)
    except Timeout:
        raise DwenvError(f"{folder}: another process is {doing}") from None


def cache_folder() -> Path:
    return Path(os.environ.get("DWENV_CACHE") or user_cache_path("dwenv"))
