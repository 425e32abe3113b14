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

    def __init__(self, folder: Path, curves: Curves, season: int) -> None:
        self.curves = curves
        self._folder = folder
        self._writer = SummaryWriter(str(folder / LOG_FOLDER), purge_step=season + 1 if season >= 0 else None)

    def log(self, season: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self.curves.setdefault(name, []).append((season, value))
            self._writer.add_scalar(name, value, season)

    def flush(self) -> None:
        panels: dict[str, Curves] = {}
        for name, points in self.curves.items():
            panel, _, line = name.partition("/")
            panels.setdefault(panel, {})[line] = points
        draw_curves(self._folder / CURVES_FILE, panels, "season")
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()
