"""Output layers for choosing among thousands of words, and among codes."""

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from dwenv.agents.interface.parts import code_cells
from dwenv.rules.sets import CODES


class WordHead(nn.Module):
    """Logits that are query · word vector, so that what is learned about one word carries over to its neighbours.

    By default there is a logit for each word, as `dwenv/Encoder-v0` wants. With `all_actions` the `codes` come
    before them and pass after, as in `dwenv.env()`. `scale` makes up for unit vectors' small dot products.
    """

    word_vectors: Tensor

    def __init__(
        self,
        features: int,
        word_vectors: ArrayLike | Tensor,
        *,
        scale: float = 10.0,
        all_actions: bool = False,
        codes: int = len(CODES),
    ) -> None:
        super().__init__()
        vectors = torch.as_tensor(word_vectors, dtype=torch.float32).clone()
        self.register_buffer("word_vectors", vectors, persistent=False)
        self.scale = scale
        self.query = nn.Linear(features, self.word_vectors.shape[1])
        self.other_actions = nn.Linear(features, codes + 1) if all_actions else None
        # A zero query makes every word equally likely at first.
        nn.init.zeros_(self.query.weight)
        nn.init.zeros_(self.query.bias)

    def forward(self, features: Tensor, candidates: Tensor | None = None) -> Tensor:
        """Logits for every action or, given word ids of shape (..., k), for those words alone."""
        query: Tensor = self.scale * self.query(features)
        if candidates is not None:
            return (torch.embedding(self.word_vectors, candidates) @ query[..., None]).squeeze(-1)
        words = query @ self.word_vectors.T
        if self.other_actions is None:
            return words
        others = self.other_actions(features)
        return torch.cat([others[..., :-1], words, others[..., -1:]], dim=-1)


class CodeHead(nn.Module):
    """Logits for the codes, from `with_similarities`' observations: one small network scores every clue and slot.

    `shape` is that wrapper's `features.parts["similarities"]`.
    """

    cells: Tensor

    def __init__(self, shape: tuple[int, ...], width: int = 32, *, scale: float = 10.0) -> None:
        super().__init__()
        length, slots, self.features = shape
        self.scale = scale
        self.score = nn.Sequential(nn.Linear(self.features, width), nn.Tanh(), last := nn.Linear(width, 1))
        # Zeros make every code equally likely at first.
        nn.init.zeros_(last.weight)
        self.register_buffer("cells", torch.tensor(code_cells(slots, length)), persistent=False)

    def forward(self, observation: Tensor) -> Tensor:
        scores: Tensor = self.score(observation.unflatten(-1, (-1, self.features))).squeeze(-1)
        return self.scale * scores[..., self.cells].sum(dim=-1)
