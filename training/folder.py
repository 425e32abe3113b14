"""A training run's folder."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import ClassVar

import msgspec

from dwenv.files.formats import short_checksum
from dwenv.files.manifests import Manifest, open_folder
from dwenv.files.text import PathLike


class TrainingManifest(Manifest, frozen=True):
    file: ClassVar[str] = "training.json"


def open_training(
    out: PathLike, kind: str, settings: object, writes: tuple[str, ...], *, overwrite: bool = False
) -> AbstractContextManager[Path]:
    return open_folder(out, TrainingManifest.of(kind, settings, writes), overwrite=overwrite)


def checksum(data: object) -> str:
    """Stands for the data among a run's settings, so that a run resumes after a file moves but not if it changes."""
    return short_checksum(msgspec.json.encode(data))
