"""What a run measures as it goes: TensorBoard scalars, and the same curves as a picture."""

from collections.abc import Mapping
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from dwenv.training.curves import draw_curves

CURVES_FILE = "curves.png"
LOG_FOLDER = "tensorboard"
Curves = dict[str, list[tuple[float, float]]]


class Logger:
    """Names are `panel/line`. Whatever a killed run logged after its last checkpoint is dropped."""

    def __init__(self, folder: Path, curves: Curves, update: int, unit: str = "update") -> None:
        self.curves = curves
        self._folder, self._unit = folder, unit
        self._writer = SummaryWriter(str(folder / LOG_FOLDER), purge_step=update + 1 if update >= 0 else None)

    def log(self, update: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self.curves.setdefault(name, []).append((update, value))
            self._writer.add_scalar(name, value, update)

    def flush(self) -> None:
        panels: dict[str, Curves] = {}
        for name, points in self.curves.items():
            panel, _, line = name.partition("/")
            panels.setdefault(panel, {})[line] = points
        draw_curves(self._folder / CURVES_FILE, panels, self._unit)
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()
