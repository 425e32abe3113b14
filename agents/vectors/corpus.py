"""The `corpus` tables, from the word vectors of a spaCy pipeline."""

from collections.abc import Iterable
from importlib.util import find_spec

import numpy as np

from dwenv.agents.vectors.reduction import reduce_states
from dwenv.agents.vectors.table import VectorTable
from dwenv.errors import DwenvError


def corpus_table(pipeline: str, name: str, lang: str, words: Iterable[str], dim: int) -> VectorTable:
    """`pipeline` is an installed package's name or a folder, and `name` what the table calls its model."""
    if not find_spec("spacy"):
        raise DwenvError(f"the corpus table is built with spaCy and its pipeline {name}; install both")
    import spacy

    try:
        vocabulary = spacy.load(pipeline, exclude=["tokenizer"], config={"nlp": {"pipeline": []}}).vocab
    except OSError:
        raise DwenvError(f"cannot load the spaCy pipeline {pipeline!r}; install it, or give --model FOLDER") from None
    # Many words share a row. Side by side, their copies compress to nothing.
    rows = sorted((row, word) for word in dict.fromkeys(words) if (row := vocabulary.vectors.find(key=word)) >= 0)
    states = np.asarray(vocabulary.vectors.data)[[row for row, _ in rows]]
    return VectorTable([word for _, word in rows], reduce_states(states, dim), lang=lang, models=(name,))
