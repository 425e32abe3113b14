"""A cracker that goes on learning while games are played."""

from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from scipy.special import log_softmax
from torch.nn.functional import cross_entropy

from dwenv.agents.interface.lexicon import Integers, positions_in
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.listeners.cracker.files import FILES, StoredCracker, bundled_cracker, load_cracker, save_cracker
from dwenv.agents.listeners.cracker.listener import Cracker, code_cell_matrix, score_codes
from dwenv.agents.listeners.cracker.memory import Memory
from dwenv.agents.listeners.posterior import OWN
from dwenv.agents.vectors.table import Floats
from dwenv.files.manifests import open_folder
from dwenv.files.text import PathLike
from dwenv.seeds import hashed_rng
from dwenv.training.cracker.fitting import Fold, Recipe, fit_likelihood
from dwenv.training.folder import TrainingManifest
from dwenv.training.networks import TrainableNetwork
from dwenv.training.revealed import code_numbers

_REMEMBERED_TURNS = 64_000
_SCORER_RATE, _TURNS_IN_STEP = 1e-3, 256
# New likelihoods must be computed for every word in use. So the more words there are, the longer it waits.
_FEWEST_TURNS_TO_STUDY, _FEWEST_TURNS_FOR_EACH_WORD, _MOST_TURNS_FOR_EACH_WORD = 1024, 10, 25
_REFRESH = Recipe(pairs=400_000, likelihood_steps=30, likelihood_rate=3e-3)


class Leaks(NamedTuple):
    """What some turns told the cracker. Each array is (turns,).

    - `guesses`: the number of the code that it thought likeliest, and `crack_probability`: its belief in the true code.
    - `code_bits`: log2 of that belief over a random guess's.
    - `keyword_bits`: the rise in log2 P(true keyword), summed over the slots of the code.
    """

    guesses: Integers
    crack_probability: Floats
    code_bits: Floats
    keyword_bits: Floats


class _Manifest(TrainingManifest, frozen=True):
    # It is usually saved beside the learner's own checkpoint.
    needs_empty_folder: ClassVar[bool] = False


class AdaptiveCracker:
    """Its scorer learns from each code that is revealed. Its likelihoods and its memory learn from finished games."""

    def __init__(self, start: Cracker) -> None:
        self.cracker = start.copy_with({}, start.memory)
        self._scorer = [TrainableNetwork(start.networks[name]) for name in ("cells", "codes")]
        parameters = [parameter for network in self._scorer for parameter in network.parameters()]
        self._optimiser = torch.optim.Adam(parameters, _SCORER_RATE, fused=True)
        self._examples: list[tuple[Floats, Integers]] = []
        self._unstudied: list[TurnBatch] = []
        self._words_in_use: set[int] = set()

    @classmethod
    def starting_from(cls, lang: str, path: PathLike | None) -> "AdaptiveCracker":
        """From a cracker's folder, or else from `expert`'s interceptor, which remembers no game."""
        return cls(load_cracker(Path(path).expanduser()) if path else bundled_cracker("expert-cracker", lang))

    def snapshot(self) -> StoredCracker:
        """A listener that plays as this one does now, and learns no more."""
        return StoredCracker(self.cracker.copy_with({}, self.cracker.memory))

    def posterior(self, turns: TurnBatch) -> Floats:
        """(turns, slots, deck): its belief about each slot's keyword."""
        return self.cracker.posterior(turns)

    def save(self, folder: PathLike) -> None:
        """The folder plays as `cracker,path=FOLDER`, and learns on as `adaptive,path=FOLDER`."""
        with open_folder(folder, _Manifest.of("adaptive", {}, FILES)) as opened:
            save_cracker(self.cracker, opened)

    def learn_codes(self, turns: TurnBatch) -> Leaks:
        """Given turns with their codes. Their keywords serve only to measure the leak, and teach it nothing."""
        cracker, public = self.cracker, turns.for_interceptor()
        prediction = cracker.predict(public)
        features = cracker.features(public, prediction)
        cell_matrix = code_cell_matrix(turns.rules.slots, turns.rules.code_length)
        logits = score_codes(features, cell_matrix, cracker.networks["cells"], cracker.networks["codes"])

        codes, is_interceptable, turn = code_numbers(turns), turns.is_interceptable(), np.arange(len(turns))
        log_belief = log_softmax(logits, axis=1)[turn, codes]

        # The first kind of clue, the nearest to its keyword, stands for all kinds.
        ratios, [rows] = cracker.ratios(turns).locate(turns.lexicon, turns.clues)
        own_ratios = ratios[rows, OWN, positions_in(turns.deck)(turns.lexicon, turns.targets())]
        expected = prediction.predictive[turn[:, None], turns.known_code, np.arange(rows.shape[1]), 0]
        code_bits = log_belief / np.log(2) + np.log2(logits.shape[1])
        keyword_bits = np.log2(own_ratios / expected).sum(axis=1)
        leaks = Leaks(logits.argmax(axis=1), np.exp(log_belief), code_bits, keyword_bits)

        self._examples.append((features[is_interceptable], codes[is_interceptable]))
        if sum(len(codes) for _, codes in self._examples) >= _TURNS_IN_STEP:
            self._train_scorer(cell_matrix)
        return leaks

    @torch.inference_mode(False)
    def learn_keywords(self, turns: TurnBatch) -> None:
        """Given the turns of finished games, with their keywords."""
        self._unstudied.append(turns)
        self._words_in_use.update(np.unique(turns.clues).tolist())
        memory, waiting = self.cracker.memory, sum(map(len, self._unstudied))
        # Within those limits, it waits for twice the turns that it remembers, so that it learns soonest at the start.
        limits = np.multiply(len(self._words_in_use), (_FEWEST_TURNS_FOR_EACH_WORD, _MOST_TURNS_FOR_EACH_WORD))
        due = np.clip(2 * len(memory.round), *limits) if len(memory.round) < _REMEMBERED_TURNS else limits[1]
        if waiting >= max(_FEWEST_TURNS_TO_STUDY, due):
            new_turns, self._unstudied, self._words_in_use = TurnBatch.joined(self._unstudied), [], set()
            rng = hashed_rng("adaptive", waiting, int(new_turns.clues.sum()))
            networks = fit_likelihood(self.cracker, [Fold(new_turns, memory)], rng, _REFRESH)
            self.cracker = self.cracker.copy_with(networks, memory.followed_by(Memory.of(new_turns), _REMEMBERED_TURNS))

    # A learner usually steps its environment with gradients turned off.
    @torch.inference_mode(False)
    @torch.enable_grad()
    def _train_scorer(self, cell_matrix: Floats) -> None:
        features, codes = (torch.from_numpy(np.concatenate(each)) for each in zip(*self._examples, strict=True))
        self._examples, steps = [], len(codes) // _TURNS_IN_STEP
        (cell_network, code_network), cells = self._scorer, torch.from_numpy(cell_matrix)
        for step in range(steps):
            self._optimiser.zero_grad()
            logits = score_codes(features[step::steps], cells, cell_network, code_network)
            cross_entropy(logits, codes[step::steps]).backward()
            self._optimiser.step()
        self.cracker.networks |= {"cells": cell_network.network(), "codes": code_network.network()}
