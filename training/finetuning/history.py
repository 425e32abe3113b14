"""One model's training history, and the files that go with it.

A save counts once `history.json` is written. Checkpoints are written before it, and moved or
deleted only after it, so a kill at any moment leaves either the earlier save or the later one whole.
"""

from pathlib import Path

from msgspec import Struct

from dwenv.agents.neural.finetuned import MODEL_FOLDER
from dwenv.files.folders import remove
from dwenv.files.formats import read_json, write_json
from dwenv.training.curves import draw_curves

CHECKPOINTS = "checkpoints"
CURVE_FILE = "curve.png"
_HISTORY_FILE = "history.json"
_VERSION = 1
FIT_OUTPUTS = (MODEL_FOLDER, CHECKPOINTS, CURVE_FILE, _HISTORY_FILE)


class Check(Struct, frozen=True):
    """`dev` is the dev metric. `loss` is the mean training loss since the check before."""

    step: int
    seconds: float
    loss: float | None
    dev: float


class History(Struct, kw_only=True):
    """`step` and `seconds` are those of the last save."""

    version: int = _VERSION
    metric: str
    step: int = 0
    seconds: float = 0.0
    finished: bool = False
    checks: list[Check] = []

    @property
    def best(self) -> Check:
        """The check with the highest dev metric; of equals, the latest."""
        return max(reversed(self.checks), key=lambda check: check.dev)


def read_history(folder: Path) -> History | None:
    return read_json(folder / _HISTORY_FILE, History, _VERSION) if (folder / _HISTORY_FILE).exists() else None


def checkpoint_path(folder: Path, step: int) -> Path:
    """Where the Trainer saves all that it needs to resume."""
    return folder / CHECKPOINTS / f"checkpoint-{step}"


def staging_path(folder: Path, step: int) -> Path:
    """Where a new best model waits for the history that names it."""
    return folder / CHECKPOINTS / f"best-{step}"


def commit(folder: Path, history: History) -> None:
    if history.step:
        draw_histories(folder, {"": history})
    write_json(folder / _HISTORY_FILE, history)
    apply_history(folder, history)


def apply_history(folder: Path, history: History) -> None:
    """Move the best model into place, and delete old checkpoints. It is safe to repeat."""
    for file in list(staging_path(folder, history.best.step).glob("*")):
        (folder / MODEL_FOLDER).mkdir(exist_ok=True)
        file.replace(folder / MODEL_FOLDER / file.name)
    for entry in [folder / CHECKPOINTS] if history.finished else list((folder / CHECKPOINTS).glob("*")):
        if entry != checkpoint_path(folder, history.step):
            remove(entry)


def draw_histories(folder: Path, histories: dict[str, History]) -> None:
    losses = {name: [(c.step, c.loss) for c in each.checks if c.loss is not None] for name, each in histories.items()}
    devs = {name: [(c.step, c.dev) for c in each.checks] for name, each in histories.items()}
    draw_curves(folder / CURVE_FILE, {"training loss": losses, next(iter(histories.values())).metric: devs})
