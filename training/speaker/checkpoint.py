"""All that a speaker's training needs in order to resume, in one file that is replaced whole."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from dwenv.errors import DwenvError
from dwenv.files.formats import check_format
from dwenv.files.text import replacing
from dwenv.training.speaker.logger import Curves

STATE_FILE = "state.pt"
_VERSION = 2


def save_state(folder: Path, season: int, stateful: Sequence[Any], curves: Curves) -> None:
    state = {"version": _VERSION, "season": season, "parts": [each.state_dict() for each in stateful], "curves": curves}
    with replacing(folder / STATE_FILE) as scratch:
        torch.save(state, scratch)


def load_state(folder: Path, stateful: Sequence[Any]) -> tuple[int, Curves]:
    """Restore the last checkpoint, and give its season and curves. A new run has season -1."""
    path = folder / STATE_FILE
    if not path.exists():
        return -1, {}
    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
        raise DwenvError(f"{path}: damaged; pass --overwrite to train again from the start") from None
    check_format(path, state.get("version"), _VERSION)
    for part, stored in zip(stateful, state["parts"], strict=True):
        part.load_state_dict(stored)
    return state["season"], state["curves"]
