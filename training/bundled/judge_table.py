"""`judge`'s vector table: frozen models' vectors, projected so that a keyword lies near the words listed for it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import cross_entropy, dropout, normalize
from transformers import AutoModel, AutoTokenizer

from dwenv.agents.vectors import VectorTable, load_vectors
from dwenv.agents.vectors.building import encode_words
from dwenv.agents.vectors.encoder import WordEncoder
from dwenv.agents.vectors.recipes import RESERVED_RATINGS
from dwenv.agents.vectors.reduction import reduce_states
from dwenv.agents.vectors.table import Floats
from dwenv.training.networks import TrainableNetwork, minimise, new_network
from dwenv.words import Deck, bundled_deck
from dwenv.words.ratings import attributes, reserved_passes, reserved_word_lists
from dwenv.words.spelling import fold

# No bundled speaker trains against any of these. The first encode each word; the others give token embeddings.
ENCODERS = {"en": (), "zh": ("sentence-transformers/LaBSE",)}
EMBEDDINGS = {
    "en": ("openai-community/gpt2", "FacebookAI/roberta-base", "google/flan-t5-base"),
    "zh": ("FacebookAI/xlm-roberta-base",),
}
_DIM_OF_EACH_MODEL, _DIM, _WIDTH = 256, 144, 512
_STEPS, _BATCH, _DROPOUT, _TEMPERATURE = 2500, 256, 0.3, 0.08
# In this share of the pairs, both words are from one keyword's list. It teaches words that are not keywords.
_SIBLING_SHARE = 0.2


def frozen_vectors(lang: str, folder: Path) -> Floats:
    """(the words of the bundled tables, each model's dimensions). `folder` keeps each model's states."""
    stranger = load_vectors("stranger", lang)
    words = list(stranger.words)
    parts = [stranger.embed(words)]
    for model in (*ENCODERS[lang], *EMBEDDINGS[lang]):
        if not (file := folder / f"{lang}-{model.rpartition('/')[2]}.npy").exists():
            states = encode_words(WordEncoder(model), words) if model in ENCODERS[lang] else _token_means(model, words)
            folder.mkdir(parents=True, exist_ok=True)
            np.save(file, states.astype(np.float16))
        parts.append(reduce_states(np.load(file).astype(np.float32), _DIM_OF_EACH_MODEL))
    return np.hstack(parts)


def fit_table(lang: str, frozen: Floats, keywords: Deck, rng: Generator, lists: slice = slice(None)) -> VectorTable:
    """Trained by a contrastive loss on these keywords, with the reserved ratings and some of the word lists."""
    words = load_vectors("stranger", lang)
    ratings = reserved_passes(lang).mean(axis=0)
    word_lists = reserved_word_lists(lang)[lists]
    keyword_rows, related_rows = [], []
    for keyword in keywords:
        best_attributes = [
            attributes(lang)[at] for at in np.flatnonzero(ratings[bundled_deck(lang).find(keyword)] > 0.6).tolist()
        ]
        related = [*(word for each in word_lists for word in each[keyword]), *best_attributes]
        keyword_rows.append(words.row_of(keyword))
        related_rows.append([row for word in related if (row := words.row_of(fold(word))) is not None])

    inputs = torch.from_numpy(frozen)
    # The linear part starts as the principal components, so the table keeps what the models already know.
    axes = np.linalg.eigh(frozen.T @ frozen)[1][:, -_DIM:]
    linear = torch.nn.Parameter(torch.tensor(axes))
    residual = TrainableNetwork(new_network((frozen.shape[1], _WIDTH, _DIM), rng, last_scale=0))

    def project(rows: Tensor, is_training: bool) -> Tensor:
        noisy = dropout(rows, _DROPOUT, is_training)
        return normalize(noisy @ linear + residual(8 * noisy), dim=1)

    def loss() -> Tensor:
        batch = rng.choice(len(keywords), min(_BATCH, len(keywords)), replace=False).tolist()
        first, second = ([related_rows[at][rng.integers(len(related_rows[at]))] for at in batch] for _ in range(2))
        anchors = np.where(rng.random(len(batch)) < _SIBLING_SHARE, first, [keyword_rows[at] for at in batch])
        logits = project(inputs[anchors], True) @ project(inputs[second], True).T / _TEMPERATURE
        return cross_entropy(logits, torch.arange(len(batch))) + cross_entropy(logits.T, torch.arange(len(batch)))

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(rng.integers(2**62)))
        minimise(loss, [linear, *residual.parameters()], steps=_STEPS, learning_rate=1e-3)
    with torch.no_grad():
        vectors = project(inputs, False).numpy()
    return VectorTable(
        words.words, vectors, lang=lang, models=(*words.models, *ENCODERS[lang], *EMBEDDINGS[lang], RESERVED_RATINGS)
    )


def _token_means(name: str, words: Sequence[str]) -> Floats:
    """For each word, the mean of the model's input embeddings of its tokens."""
    model, tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    embeddings = model.get_input_embeddings().weight.detach().float().cpu().numpy()
    space = tokenizer.convert_tokens_to_ids("▁")
    tokens = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    return np.array([embeddings[[token for token in row if token != space] or row].mean(axis=0) for row in tokens])
