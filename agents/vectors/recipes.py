"""How each bundled table is made.

No model feeds two of a language's, but that `tuned` starts from `default`'s: see `dwenv train expert`.
"""

from collections.abc import Iterable
from typing import NamedTuple

DIM = 128
# The names under which the ratings stand among the models of a table or an agent.
PUBLIC_RATINGS, RESERVED_RATINGS = "dwenv/public-ratings", "dwenv/reserved-ratings"


class Recipe(NamedTuple):
    model: str
    prompts: tuple[str, ...] = ()
    dim: int = DIM


RECIPES = {
    ("zh", "default"): Recipe("google-bert/bert-base-chinese", ("说到[MASK][MASK]，就想到{}。",)),
    ("zh", "stranger"): Recipe("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"),
    ("en", "default"): Recipe("sentence-transformers/all-mpnet-base-v2", dim=160),
    ("en", "stranger"): Recipe("sentence-transformers/all-MiniLM-L12-v2"),
    ("zh", "corpus"): Recipe("zh_core_web_md", dim=192),
    ("en", "corpus"): Recipe("en_core_web_lg", dim=256),
}


def uses_reserved_model(models: Iterable[str], lang: str) -> bool:
    """Whether any of these is the model of `stranger`, or the reserved ratings behind `judge`."""
    stranger = RECIPES[lang, "stranger"].model.rpartition("/")[2].lower()
    return any(stranger in model.lower() or model == RESERVED_RATINGS for model in models)
