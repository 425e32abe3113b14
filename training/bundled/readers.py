"""Fitting the readers' networks. Each learns from clues that the knowledge which it is shown does not hold."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from dwenv.agents.listeners.knowledge import Knowledge, WordLists
from dwenv.agents.listeners.network import Network
from dwenv.agents.ratings import PUBLIC_TABLES, Ratings
from dwenv.agents.vectors import VectorTable, load_vectors
from dwenv.agents.vectors.table import Floats
from dwenv.training.bundled.judge_table import fit_table
from dwenv.training.networks import TrainableNetwork, minimise, new_network
from dwenv.words import Deck, bundled_deck
from dwenv.words.ratings import attributes, public_passes, reserved_passes, reserved_word_lists
from dwenv.words.written_clues import split_clues

# Each clue is scored against its keyword and this many others.
_RIVALS = 7
# This share of the deck is treated as unrated, so that the reader also learns to read for keywords outside the deck.
_UNRATED = 0.3
_CLUES_OF_EACH_KIND = 30_000


def fit_public_reader(lang: str, rng: Generator) -> Network:
    """Its free clues are those of the `dev` keywords, since the `tuned` table has learned those of `train`."""
    tables = [load_vectors(name, lang) for name in PUBLIC_TABLES]
    passes, clues = public_passes(lang), split_clues(lang, "dev")
    examples = []
    for held_out in range(len(passes)):
        rated, _ = bundled_deck(lang).split(_UNRATED, seed=held_out)
        knowledge = _knowledge_without(lang, passes, held_out, rated, tables, ())
        examples += [_examples(knowledge, each, rng) for each in (_attribute_clues(lang, passes[held_out]), clues)]
    return _fit(np.concatenate(examples), rng)


def fit_judges_reader(lang: str, frozen: Floats, rng: Generator) -> Network:
    """For each word list, a table is fitted without it, so that the list's words are new clues."""
    passes, word_lists, examples = reserved_passes(lang), reserved_word_lists(lang), []
    for held_out, clues in enumerate(word_lists):
        rated, _ = bundled_deck(lang).split(_UNRATED, seed=held_out)
        other_list = slice(1 - held_out, 2 - held_out)
        tables = [fit_table(lang, frozen, rated, rng, other_list), load_vectors("stranger", lang)]
        for one_pass in range(len(passes)):
            knowledge = _knowledge_without(lang, passes, one_pass, rated, tables, word_lists[other_list])
            examples += [_examples(knowledge, each, rng) for each in (_attribute_clues(lang, passes[one_pass]), clues)]
    return _fit(np.concatenate(examples), rng)


def _knowledge_without(
    lang: str, passes: Floats, held_out: int, rated: Deck, tables: Sequence[VectorTable], word_lists: WordLists
) -> Knowledge:
    rows = np.array([*map(bundled_deck(lang).find, rated)])
    return Knowledge(lang, Ratings(lang, np.delete(passes, held_out, axis=0)[:, rows], tables, rated), word_lists)


def _attribute_clues(lang: str, ratings: Floats) -> dict[str, Sequence[str]]:
    """Each keyword's attributes in one pass. Each stands once for each of its grades."""
    grades = np.rint(3 * ratings).astype(int)
    return {
        keyword: np.repeat(attributes(lang).words, row).tolist()
        for keyword, row in zip(bundled_deck(lang), grades, strict=True)
    }


def _examples(knowledge: Knowledge, clues: Mapping[str, Sequence[str]], rng: Generator) -> Floats:
    """(examples, 1 + _RIVALS, features). The clue's own keyword comes first."""
    keywords = list(clues)
    described = knowledge.of_keywords(keywords)
    lineups = np.array([rng.choice(len(keywords), 1 + _RIVALS, replace=False) for _ in range(_CLUES_OF_EACH_KIND)])
    given = [clues[keywords[own]][int(rng.integers(len(clues[keywords[own]])))] for own in lineups[:, 0]]
    words, word_of = np.unique(given, return_inverse=True)
    described_words = knowledge.of_clues(words.tolist())
    parts = np.array_split(np.arange(len(given)), len(given) // 200)
    return np.concatenate(
        [knowledge.features(described_words[word_of[p], None], described[lineups[p]])[:, 0] for p in parts]
    )


def _fit(examples: Floats, rng: Generator) -> Network:
    inputs, network = torch.from_numpy(examples), TrainableNetwork(new_network((examples.shape[2], 32, 1), rng))

    def loss() -> Tensor:
        logits: Tensor = network(inputs[rng.integers(len(inputs), size=512)])[..., 0]
        return -logits.log_softmax(dim=1)[:, 0].mean()

    minimise(loss, network.parameters(), steps=3000, learning_rate=1e-2, weight_decay=0.05)
    return network.network()
