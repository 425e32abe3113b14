"""A warm start: learning to give the clues that were given in recorded games."""

from itertools import islice
from typing import cast

import torch

from dwenv.agents.neural.policy.networks import Speaker
from dwenv.agents.neural.policy.situations import Lenses
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.replays import read_games
from dwenv.rules.views import EncoderView
from dwenv.words import Deck

Example = tuple[EncoderView, list[int]]

MAX_TURNS = 100_000
_MOST_STEPS = 300
_EPOCHS = 10
_BATCH = 64
_ABSENT = -1


def recorded_clues(path: PathLike, lenses: Lenses, held_out: Deck) -> list[Example]:
    """Turns and their clues' word ids. A clue is `_ABSENT` if the vocabulary lacks it or its keyword is held out."""

    def word_id(clue: str, keyword: str) -> int:
        found = lenses.vocabulary.find(clue)
        return _ABSENT if found is None or keyword in held_out else found

    turns = (
        (cast(EncoderView, v), t) for record in read_games(path, split="train") for v, t in record.views("encoder")
    )
    examples = (
        (view, [word_id(clue, view.keywords[slot]) for clue, slot in zip(turn.clues, turn.code, strict=True)])
        for view, turn in turns
        if turn.clues and view.rules.has_usual_codes
    )
    usable = list(islice((each for each in examples if max(each[1]) > _ABSENT), MAX_TURNS))
    if not usable:
        raise DwenvError(f"{path}: none of its clues is in the vocabulary; is it in the language of --lang?")
    return usable


def imitate(speaker: Speaker, lenses: Lenses, examples: list[Example], learning_rate: float) -> None:
    optimiser = torch.optim.Adam(speaker.parameters(), learning_rate)
    for _ in range(min(_MOST_STEPS, 1 + _EPOCHS * len(examples) // _BATCH)):
        views, ids = zip(*(examples[at] for at in torch.randint(len(examples), (_BATCH,)).tolist()), strict=True)
        turns, given = lenses.turns_of(views), torch.tensor(ids, device=lenses.device)
        known, matches = given != _ABSENT, turns.candidates == given[..., None]
        # A clue that is not among the candidates takes the last one's place.
        outside = known & ~matches.any(dim=2)
        turns.candidates[..., -1][outside], matches[..., -1][outside] = given[outside], True
        turns.legal[matches] = True
        picks = matches.long().argmax(dim=2)
        log_chances = speaker.log_chances(lenses.look(turns), picks, distinct=False)
        optimiser.zero_grad()
        (-log_chances.take_along_dim(picks[..., None], dim=2)[known].mean()).backward()
        optimiser.step()
