"""How each bundled table is made.

No model feeds two of a language's, but that `tuned` starts from `default`'s: see `dwenv train expert`.
"""

from collections.abc import Iterable
from typing import NamedTuple

DIM = 128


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


def rests_on_stranger(models: Iterable[str], lang: str) -> bool:
    reserved = RECIPES[lang, "stranger"].model.rpartition("/")[2].lower()
    return any(reserved in model.lower() for model in models)
