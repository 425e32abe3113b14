"""The DogWhistle paper's fine-tuned baseline: its section 4.2 and Table 2."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from msgspec import Struct
from msgspec.structs import replace
from torch.nn import functional

from dwenv.agents.neural.choice import ChoiceModel, Option, options_of
from dwenv.agents.neural.finetuned import MODEL_FOLDER, finetuned
from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.evaluation.accuracy.datasets import Dataset, read_datasets
from dwenv.evaluation.accuracy.scoring import Evaluation, evaluate
from dwenv.files.text import PathLike
from dwenv.replays.dogwhistle import TASKS, Task, check_task, find_data_files
from dwenv.replays.invalid import InvalidRows
from dwenv.replays.sample import find_data
from dwenv.rules.sets import SLOTS
from dwenv.rules.views import GuessView
from dwenv.training.finetuning.fitting import Objective, dev_sample, fit, open_run, processes
from dwenv.training.finetuning.history import CURVE_FILE, History, draw_histories
from dwenv.training.finetuning.schedule import (
    MAX_TOKENS,
    PAPER,
    SEARCHED_RATES,
    SILENT,
    Schedule,
    Watcher,
    note_skipped,
)
from dwenv.training.folder import checksum

ENCODERS = {"zh": "google-bert/bert-base-chinese", "en": "google-bert/bert-base-uncased"}


class ChoiceResult(Struct, frozen=True):
    """`agent` is the spec that plays the models. `histories` has one entry for each task, or each task and rate.

    `learning_rates` are those of the models that were kept. `scores` are theirs on whole splits, if asked for.
    """

    agent: str
    histories: dict[str, History]
    learning_rates: dict[str, float]
    scores: dict[str, Evaluation]


class _Row(NamedTuple):
    view: GuessView
    position: int
    label: int


@checked
def train_choice(
    path: PathLike,
    out: PathLike,
    *,
    task: str = "both",
    model: PathLike | None = None,
    schedule: Schedule = PAPER,
    search: bool = False,
    score: bool = False,
    max_tokens: int = MAX_TOKENS,
    encoding: str = "utf-8",
    skip_invalid: bool = False,
    overwrite: bool = False,
    watcher: Watcher = SILENT,
) -> ChoiceResult:
    """Train a multiple-choice model for each task of a DogWhistle folder. `model` defaults to the language's BERT.

    `search` tries the paper's three learning rates and keeps the best on dev. `score` then scores all of dev and test.
    """
    path, invalid = find_data(path), InvalidRows(skip_invalid)
    if task.lower() not in (*TASKS, "both"):
        raise DwenvError(f"unknown task {task!r}; choose insider, outsider or both")
    only = None if task.lower() == "both" else check_task(task)
    if not path.is_dir():
        raise DwenvError(f"{path}: not a folder; give the one that holds DogWhistle's insider/ and outsider/")
    tasks = [only] if only else list(TASKS)
    datasets = {each: [_read(path, split, each, encoding, invalid) for split in ("train", "dev")] for each in tasks}
    for each in tasks if score else ():
        find_data_files(path, "test", each)
    note_skipped(watcher, invalid)
    base = str(model or ENCODERS[datasets[tasks[0]][0].lang])
    rows = {each: (_rows(train), dev_sample(_rows(dev), schedule)) for each, (train, dev) in datasets.items()}
    rates = SEARCHED_RATES if search else (schedule.learning_rate,)
    share = schedule.shared_by(len(tasks) * len(rates))

    settings = {"model": base, "task": task.lower(), "search": search, "max_tokens": max_tokens, "schedule": schedule}
    settings["data"] = checksum(
        [[(v.options, v.clues, *rest) for v, *rest in part] for both in rows.values() for part in both]
    )
    histories, kept = {}, {}
    with open_run(out, "choice", settings, (*TASKS, CURVE_FILE), overwrite) as folder:
        for each in tasks:
            names = {rate: f"{each}/rate-{rate:g}" if search else each for rate in rates}
            for rate, name in names.items():
                prepare = partial(_objective, base, max_tokens, *rows[each])
                histories[name] = fit(prepare, replace(share, learning_rate=rate), folder / name, watcher)
            _, rate = max((histories[name].best.dev, rate) for rate, name in names.items())
            kept[str(each)] = rate
            if search and processes().is_main_process and not (folder / each / MODEL_FOLDER).exists():
                (folder / names[rate] / MODEL_FOLDER).rename(folder / each / MODEL_FOLDER)
        if processes().is_main_process:
            draw_histories(folder, histories)

    spec = f"finetuned,path={Path(out)}"
    scores = {}
    if score and processes().is_main_process:
        agent = finetuned(Path(out), bfloat16=schedule.bfloat16)
        for split in ("dev", "test"):
            watcher.note(f"Scoring {split}")
            found = evaluate(
                path,
                agent,
                split=split,
                task=only,
                encoding=encoding,
                skip_invalid=skip_invalid,
                progress=watcher.progress,
            )
            scores[split] = replace(found, agent=spec)
    return ChoiceResult(spec, histories, kept, scores)


def _read(path: Path, split: str, task: Task, encoding: str, invalid: InvalidRows) -> Dataset:
    file = find_data_files(path, split, task)[task]
    (dataset,) = read_datasets(file, split, task, None, encoding, invalid)
    if not dataset.labelled:
        raise DwenvError(f"{file}: has no labels, and training needs them")
    return dataset


def _rows(dataset: Dataset) -> list[_Row]:
    return [_Row(dataset.views[example.view], example.position, example.label or 0) for example in dataset.examples]


def _objective(base: str, max_tokens: int, train: list[_Row], dev: list[_Row]) -> Objective[_Row]:
    chooser = ChoiceModel.untrained(base, max_tokens)

    def options(rows: list[_Row]) -> list[Option]:
        return [option for row in rows for option in options_of(row.view, row.position)]

    def loss(batch: list[_Row]) -> torch.Tensor:
        logits = chooser.logits(options(batch)).view(-1, SLOTS)
        return functional.cross_entropy(logits, torch.tensor([row.label for row in batch], device=logits.device))

    def accuracy() -> float:
        guesses = chooser.scores(options(dev)).reshape(-1, SLOTS).argmax(axis=1)
        return float(np.mean(guesses == [row.label for row in dev]))

    return Objective(chooser.model, chooser.tokenizer, train, loss, accuracy)
