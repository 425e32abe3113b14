"""Making tables from Hugging Face encoders."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from random import Random
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

import numpy as np

from dwenv.agents.vectors.corpus import corpus_table
from dwenv.agents.vectors.loading import bundled_path, load_vectors
from dwenv.agents.vectors.recipes import DIM, RECIPES
from dwenv.agents.vectors.reduction import reduce_states
from dwenv.agents.vectors.table import Floats, VectorTable
from dwenv.arguments import checked
from dwenv.errors import DwenvError, require_extra
from dwenv.files.text import PathLike
from dwenv.words import check_lang, load_deck, load_vocabulary

if TYPE_CHECKING:
    from dwenv.agents.vectors.encoder import WordEncoder

Progress = Callable[[int, int], None]

_BATCH_SIZE = 128
_MIN_WORDS = 3
_RECIPE_NAMES = ", ".join(dict.fromkeys(name for _, name in RECIPES))


@checked
def build_table(
    model: PathLike,
    lang: str = "zh",
    words: Iterable[str] | None = None,
    *,
    prompts: Sequence[str] = (),
    dim: int = DIM,
    bfloat16: bool = False,
    progress: Progress | None = None,
    modules_from: str | None = None,
) -> VectorTable:
    """A table from an encoder, named as on the Hugging Face Hub or by its folder.

    `words` defaults to those of the language's bundled tables. `WordEncoder` describes `prompts` and
    `modules_from`. `progress` is called with the number of words done and their total.
    """
    check_lang(lang)
    words = list(dict.fromkeys(_bundled_words(lang) if words is None else words))
    if len(words) < _MIN_WORDS:
        raise DwenvError(f"a table needs at least {_MIN_WORDS} distinct words, not {len(words)}")
    if dim < 1:
        raise DwenvError(f"a table needs at least 1 dimension, not {dim}")
    require_extra("neural", "building a vector table")
    import torch

    from dwenv.agents.vectors.encoder import WordEncoder

    encoder = WordEncoder(str(model), prompts, modules_from).to(torch.bfloat16 if bfloat16 else torch.float32)
    return VectorTable(words, reduced_vectors(encoder, words, dim, progress), lang=lang, models=(str(model),))


def reduced_vectors(encoder: "WordEncoder", words: list[str], dim: int, progress: Progress | None) -> Floats:
    """Words x `dim`, or fewer dimensions if the states have fewer."""
    states = encode_words(encoder, words, progress)
    if not np.ptp(states, axis=0).any():
        name = encoder.model.name_or_path
        raise DwenvError(f"{name!r} gives every word the same vector; does it know their language?")
    return reduce_states(states, dim)


def save_built_table(
    out: PathLike | None,
    *,
    recipe: str | None = None,
    model: str | None = None,
    lang: str = "zh",
    words_file: PathLike | None = None,
    prompts: Sequence[str] = (),
    dim: int | None = None,
    bfloat16: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Path:
    """Build a table from a bundled recipe or from a model, and save it. A recipe's `out` defaults to its own table."""
    usual_dim = DIM
    if recipe is not None:
        if prompts or (model and recipe != "corpus"):
            raise DwenvError("a recipe names its own model and prompts: give a recipe or --model, not both")
        if (check_lang(lang), recipe) not in RECIPES:
            raise DwenvError(f"unknown recipe {recipe!r}; choose from {_RECIPE_NAMES}")
        name, prompts, usual_dim = RECIPES[lang, recipe]
        model, out = model or name, out or bundled_path(recipe, lang)
    if not model or not out:
        raise DwenvError(f"name a recipe ({_RECIPE_NAMES}), or give both --model and --out")
    path = Path(out)
    _check_destination(path, overwrite)
    words = None if words_file is None else load_vocabulary(words_file)
    dim = usual_dim if dim is None else dim
    if recipe == "corpus":
        corpus_table(model, name, lang, words or _bundled_words(lang), dim).save(path)
    else:
        build_table(model, lang, words, prompts=prompts, dim=dim, bfloat16=bfloat16, progress=progress).save(path)
    return path


def _check_destination(path: Path, overwrite: bool) -> None:
    """Refuse now what would otherwise fail after minutes of work."""
    if path.suffix.lower() != ".npz" or path.is_dir():
        raise DwenvError(f"{path}: a table is saved as a file whose name ends in .npz")
    if path.exists() and not overwrite:
        raise DwenvError(f"{path}: already exists; pass --overwrite to replace it, or --out to write elsewhere")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise DwenvError(f"{path}: cannot write there: {error.strerror}") from None


def _bundled_words(lang: str) -> list[str]:
    """The bundled table's words, and any that the deck or the vocabulary has gained since it was built."""
    return [*load_vectors("default", lang).words, *load_vocabulary(lang=lang), *load_deck(lang=lang)]


def encode_words(encoder: "WordEncoder", words: list[str], progress: Progress | None = None) -> Floats:
    """The encoder's states for any number of words."""
    import torch

    # Words of one length share a batch, so that little of it is padding.
    order = np.argsort([len(tokens) for tokens in encoder.tokenizer(words)["input_ids"]], kind="stable")
    batches = [order[start : start + _BATCH_SIZE] for start in range(0, len(words), _BATCH_SIZE)]
    # In mixed order, so that the first batches show how long all will take.
    Random(0).shuffle(batches)
    encoded = []
    with torch.no_grad():
        for batch, done in zip(batches, accumulate(map(len, batches)), strict=True):
            encoded.append(encoder([words[index] for index in batch]).cpu().numpy())
            if progress:
                progress(done, len(words))
    states: Floats = np.concatenate(encoded)[np.argsort(np.concatenate(batches))]
    return states
