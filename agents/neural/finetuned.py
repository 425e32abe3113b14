"""The agent `finetuned`, which plays the folder of a `dwenv train choice` or `dwenv train dual` run."""

from pathlib import Path
from typing import Any

from dwenv.agents.interface.agent import Agent
from dwenv.agents.players.embedding import EmbeddingAgent
from dwenv.errors import DwenvError, require_extra
from dwenv.replays.dogwhistle import TASKS, Task

MODEL_FOLDER = "model"
TABLE_FILE = "vectors.npz"


def finetuned(
    path: str | Path,
    vectors: str | None = None,
    candidates: int | None = None,
    secrecy: float | None = None,
    bfloat16: bool | None = None,
) -> Agent:
    """The player in a training run's folder. The options are a choice model's: see `ChoiceAgent`."""
    folder = Path(path).expanduser()
    given = {"vectors": vectors, "candidates": candidates, "secrecy": secrecy, "bfloat16": bfloat16}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if (folder / TABLE_FILE).is_file():
        if options:
            raise DwenvError(f"{folder}: holds a dual model, which takes no option {next(iter(options))!r}")
        return EmbeddingAgent(str(folder / TABLE_FILE))
    models = choice_models(folder)
    if not models:
        cause = "holds no choice or dual model; if training was cut short, run its command again"
        raise DwenvError(f"{folder}: {cause if folder.is_dir() else 'no such folder'}")
    require_extra("neural", "playing a choice model")
    from dwenv.agents.neural.choice import ChoiceAgent

    return ChoiceAgent(models, **options)


def choice_models(folder: Path) -> dict[Task, Path]:
    """The model of each task that a `dwenv train choice` run has trained."""
    return {task: folder / task / MODEL_FOLDER for task in TASKS if (folder / task / MODEL_FOLDER).is_dir()}
