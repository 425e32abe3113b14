"""All that a run needs in order to resume, in one file that is replaced whole."""

import pickle
from pathlib import Path
from typing import Any

import torch

from dwenv.errors import DwenvError
from dwenv.files.formats import check_format
from dwenv.files.text import replacing
from dwenv.training.journal import Curves

STATE_FILE = "state.pt"
_VERSION = 1


def save_state(folder: Path, update: int, stateful: list[Any], pool: list[Any], curves: Curves) -> None:
    parts, snapshots = ([each.state_dict() for each in group] for group in (stateful, pool))
    state = {"version": _VERSION, "update": update, "parts": parts, "pool": snapshots, "curves": curves}
    with replacing(folder / STATE_FILE) as scratch:
        torch.save(state, scratch)


def load_state(folder: Path, device: torch.device) -> dict[str, Any]:
    """The last checkpoint. Update 0, which only tests and saves, comes first in a new run."""
    path = folder / STATE_FILE
    if not path.exists():
        return {"update": -1, "parts": [], "pool": [], "curves": {}}
    try:
        state: dict[str, Any] = torch.load(path, map_location=device, weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
        raise DwenvError(f"{path}: damaged; pass --overwrite to train again from the start") from None
    check_format(path, state.get("version"), _VERSION)
    return state
