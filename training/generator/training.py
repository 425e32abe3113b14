"""Fine-tuning a sequence-to-sequence model to give clues in its own words."""

from pathlib import Path

from msgspec import Struct
from transformers import set_seed

from dwenv.agents.neural.finetuned import MODEL_FOLDER
from dwenv.agents.neural.generator_model import ClueModel
from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.replays.invalid import InvalidRows
from dwenv.replays.sample import find_data
from dwenv.seeds import hashed_rng
from dwenv.training.finetuning.fitting import Objective, dev_sample, fit, open_run
from dwenv.training.finetuning.history import FIT_OUTPUTS, History
from dwenv.training.finetuning.schedule import SILENT, Schedule, Watcher, note_skipped
from dwenv.training.folder import checksum
from dwenv.training.generator.examples import DEFAULT_MODEL, GENERATOR, Example, read_examples
from dwenv.training.generator.quality import Quality, measure_quality
from dwenv.training.generator.start import read_config, starting_model
from dwenv.words.spelling import fold


class GeneratorResult(Struct, frozen=True):
    """`agent` is the spec that plays the model.

    The qualities are of a clue for each of the same rows of `split`: the model's `before` and `after` training, and
    the one `recorded` in the data. `unseen` is the share of those rows whose keyword no training clue was for.
    """

    agent: str
    history: History
    split: str
    unseen: float
    before: Quality
    after: Quality
    recorded: Quality


@checked
def train_generator(
    path: PathLike,
    out: PathLike,
    *,
    model: PathLike = DEFAULT_MODEL,
    tokenizer: PathLike | None = None,
    split: str = "dev",
    schedule: Schedule = GENERATOR,
    encoding: str = "utf-8",
    skip_invalid: bool = False,
    overwrite: bool = False,
    watcher: Watcher = SILENT,
) -> GeneratorResult:
    """Train on DogWhistle, recorded games or a two-column file, from keyword, other keywords and history to clue.

    `model` is a Hugging Face name or folder, or a `.json` config for a new model that uses `tokenizer`. The checks
    that choose the model are on dev, whatever `split` is reported.
    """
    model, tokenizer, invalid = str(model), str(tokenizer) if tokenizer else None, InvalidRows(skip_invalid)
    config = read_config(model, tokenizer)
    examples = read_examples(find_data(path), split, encoding, invalid, watcher)
    note_skipped(watcher, invalid)
    lang = examples.train[0].view.lang
    dev, reported = dev_sample(examples.dev, schedule), dev_sample(examples.reported, schedule)
    trained_on = {fold(each.clue) for each in examples.train}

    def quality(writer: ClueModel, rows: list[Example]) -> Quality:
        samples = writer.sample([row[:2] for row in rows], 1, hashed_rng(schedule.seed, "generator"))
        return measure_quality(rows, [clue for [clue] in samples], trained_on)

    def prepare() -> Objective[Example]:
        writer = starting_model(model, tokenizer, lang)
        return Objective(
            writer.model,
            writer.tokenizer,
            _writable(examples.train, writer, watcher),
            loss=lambda batch: writer.loss([each[:2] for each in batch], [each.clue for each in batch]),
            measure=lambda: quality(writer, dev).read,
            metric="dev clues read",
        )

    data = [[(view.keywords, view.history[slot], slot, clue) for view, slot, clue in part] for part in examples[:2]]
    settings = {"model": config or model, "tokenizer": tokenizer, "schedule": schedule, "data": checksum(data)}
    with open_run(out, "generator", settings, FIT_OUTPUTS, overwrite) as folder:
        history = fit(prepare, schedule, folder, watcher)
        after = quality(ClueModel.load(folder / MODEL_FOLDER), reported)
    set_seed(schedule.seed)
    before = quality(starting_model(model, tokenizer, lang), reported)
    recorded = measure_quality(reported, [each.clue for each in reported], trained_on)
    seen = {each.keyword for each in examples.train}
    unseen = sum(each.keyword not in seen for each in reported) / len(reported)
    return GeneratorResult(f"generator,path={Path(out)}", history, split, unseen, before, after, recorded)


def _writable(examples: list[Example], writer: ClueModel, watcher: Watcher) -> list[Example]:
    clues = sorted({each.clue for each in examples})
    writable = dict(zip(clues, writer.can_write(clues), strict=True))
    kept = [each for each in examples if writable[each.clue]]
    if lost := len(examples) - len(kept):
        example = next(clue for clue in clues if not writable[clue])
        cause = f"{writer.base!r} cannot write {lost:,} of the {len(examples):,} clues, such as {example!r}"
        if lost > len(kept):
            raise DwenvError(f"{cause}; choose a --model whose tokenizer knows their language")
        watcher.note(f"{cause}, so they are left out")
    return kept
