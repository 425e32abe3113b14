"""What the policy sees of a turn: how each candidate word lies towards the keywords and their histories.

It sees cosines and never a word's id, so what it learns holds for keywords that it has not met.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from dwenv.agents.listeners.heard import Heard
from dwenv.agents.neural.gathering import row_products
from dwenv.agents.vectors import VectorTable
from dwenv.agents.vectors.neighbours import neighbours, smallest
from dwenv.rules.sets import CODE_LENGTH, SLOTS, RuleSet
from dwenv.rules.views import EncoderView
from dwenv.words import WordList

CANDIDATES = 96
# Cosines are scaled to about unit spread. The same scale turns them into a listener's rough odds.
COSINE_SCALE = 8.0
FEATURES = 19
# The features that are log-chances of landing in the right slot: with a teammate and an opponent, by each lens.
CHANCES = slice(12, 16)
NEARNESS = 6
CONTEXT = 8
_MOST_TOKENS = 2


class Turns(NamedTuple):
    """A batch of turns to clue. `anchors` has, for each table, unit vectors of the 4 keywords and the 4 histories."""

    anchors: list[Tensor]
    code: Tensor
    candidates: Tensor
    legal: Tensor
    round: Tensor
    exposed: Tensor
    tokens: Tensor


class Situations(NamedTuple):
    """What the network reads. Axes run turn, position in the code, candidate."""

    features: Tensor
    context: Tensor
    target: Tensor
    candidates: Tensor
    legal: Tensor

    def take(self, turns: Tensor | slice) -> "Situations":
        return Situations(*(part[turns] for part in self))


class Lenses:
    """The tables through which the policy sees words: the first alone, and all of them averaged."""

    def __init__(self, tables: Sequence[VectorTable], vocabulary: WordList, device: torch.device) -> None:
        self.tables, self.vocabulary, self.device = tables, vocabulary, device
        self._spaces = [neighbours(table, vocabulary) for table in tables]
        self.vectors = [torch.tensor(space.vectors, device=device) for space in self._spaces]
        self._rarity = torch.linspace(1, 20, len(vocabulary), device=device).log() - 2
        self._shortlists: dict[tuple[str, bool], NDArray[np.intp]] = {}

    def shortlist(self, keyword: str, rules: RuleSet) -> NDArray[np.intp]:
        """The keyword's `CANDIDATES` nearest words by all tables. Words that it bans itself come last."""
        key = keyword, rules.bans_characters
        if key not in self._shortlists:
            distance = -np.sum([space.vectors @ space.table.embed([keyword])[0] for space in self._spaces], axis=0)
            distance[self.vocabulary.banned_by((keyword,), rules.bans_characters)] = np.inf
            self._shortlists[key] = np.resize(smallest(distance, CANDIDATES), CANDIDATES)
        return self._shortlists[key]

    def turns_of(self, views: Sequence[EncoderView]) -> Turns:
        """Views as a batch. Clues are embedded by their text, so they need not be in the vocabulary."""
        candidates = np.array([[self.shortlist(v.keywords[slot], v.rules) for slot in v.code] for v in views])
        heard = Heard.of(views)
        anchors = [
            np.concatenate([[table.embed(view.keywords) for view in views], heard.said(table)], axis=1)
            for table in self.tables
        ]
        rest = (
            [view.code for view in views],
            candidates,
            [view.legal_mask(self.vocabulary)[words] for view, words in zip(views, candidates, strict=True)],
            [view.round for view in views],
            [view.rules.allows_interception(view.round) for view in views],
            [[(side.interceptions, side.miscommunications) for side in view.tokens] for view in views],
        )
        return Turns(
            [normalize(torch.tensor(each, device=self.device), dim=-1) for each in anchors],
            *(torch.tensor(np.array(each), device=self.device) for each in rest),
        )

    def look(self, turns: Turns) -> Situations:
        count, code = len(turns.code), turns.code.long()
        # For each position: its own slot, the code's other two, and the slot that the code leaves out.
        left_out = (sum(range(SLOTS)) - code.sum(dim=1, keepdim=True)).expand(-1, CODE_LENGTH)
        slots = torch.stack([code, code.roll(1, 1), code.roll(2, 1), left_out], dim=2)
        rows = torch.arange(count, device=self.device)[:, None, None]
        arranged = [anchors[rows, torch.cat([slots, slots + SLOTS], dim=2)] for anchors in turns.anchors]
        # Table, turn, position, anchor, candidate.
        pairs = zip(arranged, self.vectors, strict=True)
        cosines = COSINE_SCALE * torch.stack(
            [row_products(vectors, turns.candidates, anchors) for anchors, vectors in pairs]
        )
        mean = cosines.mean(dim=0)
        # Turn, position, lens and listener, slot, candidate.
        seen = torch.cat([cosines[0], mean], dim=2).view(count, CODE_LENGTH, 4, SLOTS, CANDIDATES)
        right, rival, absent = seen[:, :, :, 0], torch.maximum(seen[:, :, :, 1], seen[:, :, :, 2]), seen[:, :, :, 3]
        nearness = torch.stack([right, rival, absent], dim=3).flatten(2, 3)
        chances = right - seen.exp().sum(dim=3).log()
        doubt = (cosines[:, :, :, ::SLOTS] - mean[:, :, ::SLOTS]).abs().mean(dim=0)
        rarity = self._rarity[turns.candidates][:, :, None]
        features = torch.cat([nearness / 2, chances, doubt, rarity], dim=2).transpose(2, 3).contiguous()

        has_history = arranged[0][:, :, [SLOTS, -1]].any(dim=-1).float()
        score = turns.tokens.reshape(count, -1).clamp(max=_MOST_TOKENS)
        shared = torch.cat([turns.round[:, None] / 4, turns.exposed[:, None], score], dim=1).float()
        context = torch.cat([shared[:, None].expand(-1, CODE_LENGTH, -1), has_history], dim=2)
        return Situations(features, context, arranged[0][:, :, 0], turns.candidates, turns.legal)
