"""Where models run. Apart from `hub`, so that the policy need not import transformers."""

from contextlib import AbstractContextManager

import torch


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def own_randomness(device: torch.device) -> AbstractContextManager[None]:
    """Puts torch's generators back afterwards: the CPU's and this device's, since touching a GPU takes its memory."""
    forked: AbstractContextManager[None] = torch.random.fork_rng([device] if device.type == "cuda" else [])
    return forked


def seed_device(device: torch.device, seed: int) -> None:
    """`torch.manual_seed`, for the generators that `own_randomness` restores and no others."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
