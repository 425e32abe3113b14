"""Training agents. All that trains needs the `neural` extra, and is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dwenv.errors import require_extra
from dwenv.training.finetuning.schedule import Schedule, Watcher
from dwenv.training.speaker.settings import LeagueSettings, PolicySettings

if TYPE_CHECKING:
    from dwenv.training.cracker.training import train_cracker
    from dwenv.training.finetuning.choice import train_choice
    from dwenv.training.finetuning.dual import train_dual
    from dwenv.training.finetuning.transfer import train_transfer
    from dwenv.training.generator.training import train_generator
    from dwenv.training.speaker.loop import train_league, train_policy

__all__ = [
    "LeagueSettings",
    "PolicySettings",
    "Schedule",
    "Watcher",
    "train_choice",
    "train_cracker",
    "train_dual",
    "train_generator",
    "train_league",
    "train_policy",
    "train_transfer",
]

_CURVES = ("tensorboard", "matplotlib")
_FINETUNING = ("torch", "transformers", "accelerate", "matplotlib")
# Each trainer's module, and what it imports from the `neural` extra.
_TRAINERS = {
    "train_choice": ("finetuning.choice", _FINETUNING),
    "train_cracker": ("cracker.training", ("torch",)),
    "train_dual": ("finetuning.dual", _FINETUNING),
    "train_generator": ("generator.training", _FINETUNING),
    "train_league": ("speaker.loop", ("torch", *_CURVES)),
    "train_policy": ("speaker.loop", ("torch", *_CURVES)),
    "train_transfer": ("finetuning.transfer", _FINETUNING),
}


def __getattr__(name: str) -> Any:
    if name not in _TRAINERS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, imports = _TRAINERS[name]
    require_extra("neural", "training", *imports)
    return getattr(import_module(f"{__name__}.{module}"), name)
