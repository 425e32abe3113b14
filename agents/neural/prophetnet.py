"""Mending transformers' ProphetNet, whose decoder lets a position see the tokens after it.

Its predicting streams lay out their relative position scores by (position, stream, head) and read them by (stream,
head, position). So a position is given another's scores, and those depend on that one's token.
"""

from functools import partial
from typing import Any

from torch import Tensor, nn


def make_causal(model: nn.Module) -> None:
    for module in model.modules():
        if hasattr(module, "get_predict_relative_pos_embeddings"):
            module.get_predict_relative_pos_embeddings = partial(_position_scores, module)  # type: ignore[assignment]


def _position_scores(attention: Any, states: Tensor, weights: Tensor, _positions: Tensor, buckets: Tensor) -> Tensor:
    """(batch, stream, head, position, key), from states of shape (batch, position, stream, width)."""
    scores: Tensor = attention.relative_pos_embeddings(states).unflatten(-1, (attention.num_buckets, -1))
    return scores.permute(0, 2, 4, 1, 3).gather(-1, buckets[:, None, None].expand(weights.shape).long())
