"""A two-tower model, trained with a contrastive loss on clue and keyword pairs and exported as a vector table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from msgspec import Struct
from scipy.special import comb
from torch.nn import functional

from dwenv.agents.neural.finetuned import MODEL_FOLDER, TABLE_FILE
from dwenv.agents.vectors import VectorTable, load_vectors
from dwenv.agents.vectors.building import encode_words
from dwenv.agents.vectors.encoder import WordEncoder
from dwenv.agents.vectors.recipes import RECIPES
from dwenv.agents.vectors.reduction import reduce_states
from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.replays.invalid import InvalidRows
from dwenv.replays.sample import find_data
from dwenv.rules.sets import SLOTS
from dwenv.training.finetuning.export import encode_table, most_needed, with_estimates
from dwenv.training.finetuning.fitting import Objective, dev_sample, fit, open_run, processes
from dwenv.training.finetuning.history import FIT_OUTPUTS, History
from dwenv.training.finetuning.pairs import Pair, read_pairs
from dwenv.training.finetuning.schedule import DUAL, SILENT, Schedule, Watcher, note_skipped
from dwenv.training.folder import checksum
from dwenv.words import check_lang, load_deck, load_vocabulary

_TEMPERATURE = 0.07


class DualResult(Struct, frozen=True):
    """`agent` is the spec that plays the model, and `table` the file of its vectors."""

    agent: str
    table: str
    history: History


@checked
def train_dual(
    path: PathLike,
    out: PathLike,
    *,
    model: PathLike | None = None,
    prompts: Sequence[str] = (),
    lang: str | None = None,
    words: PathLike | None = None,
    dim: int | None = None,
    schedule: Schedule = DUAL,
    encoding: str = "utf-8",
    skip_invalid: bool = False,
    overwrite: bool = False,
    watcher: Watcher = SILENT,
) -> DualResult:
    """Train on DogWhistle, recorded games or a two-column file, and export the table.

    With no `model`, training starts from the model and prompts of the language's bundled table. The table holds the
    training words, the deck, and the file of `words` or else the bundled table's. After a short run with the defaults,
    the rarer words' vectors are estimated.
    """
    invalid = InvalidRows(skip_invalid)
    pairs = read_pairs(find_data(path, lang), encoding, invalid)
    note_skipped(watcher, invalid)
    lang = check_lang(lang or pairs.lang)
    recipe = RECIPES[lang, "default"]
    base = str(model or recipe.model)
    prompts = tuple(prompts or (recipe.prompts if base == recipe.model else ()))
    dim = recipe.dim if dim is None else dim
    if dim < 1 or schedule.batch_size < 2:
        raise DwenvError(f"--dim must be 1 or more and --batch-size 2 or more, not {dim} and {schedule.batch_size}")
    train, dev = sorted(set(pairs.train)), dev_sample(sorted(pairs.dev), schedule)
    listed = load_vectors("default", lang).words if words is None else load_vocabulary(words)
    exported = [*listed, *load_deck(lang=lang), *_words_of(train)]

    def prepare() -> Objective[Pair]:
        encoder, known = WordEncoder(base, prompts), set(train)
        return Objective(
            encoder.model,
            encoder.tokenizer,
            train,
            loss=lambda batch: _contrastive_loss(encoder, batch, known),
            measure=lambda: _accuracy(encoder, dev, dim),
        )

    settings = {"model": base, "prompts": prompts, "lang": lang, "dim": dim, "schedule": schedule}
    settings |= {"data": checksum([train, dev]), "words": checksum(exported)}
    with open_run(out, "dual", settings, (*FIT_OUTPUTS, TABLE_FILE), overwrite) as folder:
        history = fit(prepare, schedule, folder, watcher)
        if processes().is_main_process and not (folder / TABLE_FILE).exists():
            encoder = WordEncoder(str(folder / MODEL_FOLDER), prompts, modules_from=base)
            encoder.to(torch.bfloat16 if schedule.bfloat16 else torch.float32)
            every_word = to_encode = list(dict.fromkeys(exported))
            # Only for the bundled table's own model do we know the untrained vectors that estimates start from.
            if words is None and base == recipe.model:
                to_encode = most_needed(every_word, train, lang, history.step * schedule.batch_size)
            table = encode_table(encoder, to_encode, dim, watcher)
            if estimated := len(every_word) - len(to_encode):
                watcher.note(f"Estimating {estimated:,} rarer words from their vectors before training")
                table = with_estimates(table, load_vectors("default", lang), every_word)
            # Under the base model's name, so that cross-play marks it as sharing a model with others made from it.
            VectorTable(table.words, table.vectors, lang=lang, models=(base,)).save(folder / TABLE_FILE)
    return DualResult(f"finetuned,path={Path(out)}", str(Path(out, TABLE_FILE)), history)


def _words_of(pairs: Sequence[Pair]) -> list[str]:
    return list(dict.fromkeys(word for pair in pairs for word in pair))


def _contrastive_loss(encoder: WordEncoder, batch: list[Pair], known: set[Pair]) -> torch.Tensor:
    """Each word must pick its partner from all the batch's words, where its other known partners are masked out."""
    words = _words_of(batch)
    states = encoder(words)
    row = {word: at for at, word in enumerate(words)}
    # (anchor, positive), in both directions.
    links = [*batch, *((clue, keyword) for keyword, clue in batch)]
    is_false_negative = [
        [w != partner and (w == word or (word, w) in known or (w, word) in known) for w in words]
        for word, partner in links
    ]
    with torch.autocast(states.device.type, enabled=False):
        # Centred, as the exported table is.
        directions = functional.normalize(states - states.mean(dim=0))
        logits = directions[[row[word] for word, _ in links]] @ directions.T / _TEMPERATURE
        logits = logits.masked_fill(torch.tensor(is_false_negative, device=states.device), -torch.inf)
        return functional.cross_entropy(
            logits, torch.tensor([row[partner] for _, partner in links], device=states.device)
        )


def _accuracy(encoder: WordEncoder, pairs: list[Pair], dim: int) -> float:
    """The chance that a clue lies nearer to its keyword than to three other dev keywords drawn at random."""
    words, keywords = _words_of(pairs), list(dict.fromkeys(pair.keyword for pair in pairs))
    table = VectorTable(words, reduce_states(encode_words(encoder, words), dim))
    scores = table.embed(pair.clue for pair in pairs) @ table.embed(keywords).T
    own = scores[range(len(pairs)), [keywords.index(pair.keyword) for pair in pairs]]
    # With `beaten` keywords farther than its own, a clue is right if all the rivals are drawn from those.
    beaten, rivals = (scores < own[:, None]).sum(axis=1), min(SLOTS, len(keywords)) - 1
    return float(np.mean(comb(beaten, rivals) / comb(len(keywords) - 1, rivals)))
