"""Whether the insider task helps a model to match sentences: the DogWhistle paper's section 4.5 and Table 4."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from msgspec import Struct
from msgspec.structs import replace
from torch.nn import functional

from dwenv.agents.neural.choice import ChoiceModel, weights_checksum
from dwenv.agents.neural.finetuned import choice_models
from dwenv.agents.pretrained.hub import load_pretrained, token_limit
from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.evaluation.statistics.intervals import Interval, mean_interval
from dwenv.files.formats import write_json
from dwenv.files.text import PathLike
from dwenv.replays.invalid import InvalidRows
from dwenv.training.finetuning.fitting import Objective, dev_sample, fit, open_run, processes
from dwenv.training.finetuning.history import CURVE_FILE, History, draw_histories, read_history
from dwenv.training.finetuning.schedule import MAX_TOKENS, PAPER, SEEDS, SILENT, Schedule, Watcher, note_skipped
from dwenv.training.finetuning.sentence_pairs import SentencePair, find_split, read_sentence_pairs
from dwenv.training.folder import checksum

_RESULT_FILE = "result.json"
_VERSION = 1
_DEV_BATCH = 64


class Estimate(Struct, frozen=True):
    """A mean over seeds, with its 95% t interval. That covers training's randomness, not the choice of dev rows."""

    mean: float
    interval: Interval
    by_seed: list[float]


class TransferResult(Struct, frozen=True, kw_only=True):
    """Each model's best dev accuracy, on `dev_rows` rows. `difference` is `transferred` minus `plain`, by seed."""

    version: int = _VERSION
    model: str
    dev_rows: int
    seeds: list[int]
    plain: Estimate
    transferred: Estimate
    difference: Estimate


@checked
def train_transfer(
    path: PathLike,
    out: PathLike,
    *,
    insider: PathLike,
    dev: PathLike | None = None,
    seeds: int = SEEDS,
    schedule: Schedule = PAPER,
    max_tokens: int = MAX_TOKENS,
    encoding: str = "utf-8",
    skip_invalid: bool = False,
    overwrite: bool = False,
    watcher: Watcher = SILENT,
) -> TransferResult:
    """For each seed, fine-tune the insider model of a `train_choice` run, and the encoder that it started from.

    `path` is a folder with a train and a dev file, or the train file if `dev` names the other.
    """
    path, invalid = Path(path), InvalidRows(skip_invalid)
    if seeds < 2:
        raise DwenvError(f"an interval needs --seeds of 2 or more, not {seeds}")
    if dev is None and not path.is_dir():
        raise DwenvError(f"{path}: not a folder; give one with a train and a dev file, or name the dev file with --dev")
    train = read_sentence_pairs(find_split(path, "train") if path.is_dir() else path, encoding, invalid)
    held = dev_sample(read_sentence_pairs(Path(dev or find_split(path, "dev")), encoding, invalid), schedule)
    note_skipped(watcher, invalid)
    checkpoint = choice_models(Path(insider)).get("insider")
    if checkpoint is None:
        raise DwenvError(f"{insider}: holds no insider model; make one with dwenv train choice --task insider")
    if (history := read_history(checkpoint.parent)) and not history.finished:
        raise DwenvError(f"{insider}: its training was cut short; run its command again to finish it")
    starts = {"plain": ChoiceModel.load(checkpoint).base, "transferred": str(checkpoint)}
    numbers = list(range(schedule.seed, schedule.seed + seeds))
    share = schedule.shared_by(len(starts) * seeds)

    settings = {"insider": weights_checksum(checkpoint), "seeds": seeds, "max_tokens": max_tokens, "schedule": schedule}
    settings["data"] = checksum([train, held])
    histories: dict[str, History] = {}
    with open_run(out, "transfer", settings, (*starts, CURVE_FILE, _RESULT_FILE), overwrite) as folder:
        for seed in numbers:
            for arm, start in starts.items():
                name = f"{arm}/seed-{seed}"
                prepare = partial(_objective, start, max_tokens, train, held)
                histories[name] = fit(prepare, replace(share, seed=seed), folder / name, watcher)
        plain, transferred = ([histories[f"{arm}/seed-{seed}"].best.dev for seed in numbers] for arm in starts)
        result = TransferResult(
            model=starts["plain"],
            dev_rows=len(held),
            seeds=numbers,
            plain=_estimate(plain, lowest=0),
            transferred=_estimate(transferred, lowest=0),
            difference=_estimate(np.subtract(transferred, plain).tolist(), lowest=-1),
        )
        if processes().is_main_process:
            draw_histories(folder, histories)
            write_json(folder / _RESULT_FILE, result)
    return result


def _estimate(values: list[float], lowest: float) -> Estimate:
    low, high = mean_interval(np.array(values))
    return Estimate(float(np.mean(values)), (max(low, lowest), min(high, 1.0)), values)


def _objective(
    start: str, max_tokens: int, train: list[SentencePair], dev: list[SentencePair]
) -> Objective[SentencePair]:
    model, tokenizer = load_pretrained(start, "sentence-pair classifier", new_head=True, num_labels=2)
    limit = min(max_tokens, token_limit(model, tokenizer))

    def logits_and_labels(pairs: list[SentencePair]) -> tuple[torch.Tensor, torch.Tensor]:
        firsts, seconds, labels = map(list, zip(*pairs, strict=True))
        batch = tokenizer(firsts, seconds, padding=True, truncation=True, max_length=limit, return_tensors="pt")
        return model(**batch.to(model.device)).logits.float(), torch.tensor(labels, device=model.device)

    def accuracy() -> float:
        batches = (logits_and_labels(dev[at : at + _DEV_BATCH]) for at in range(0, len(dev), _DEV_BATCH))
        return sum(int((logits.argmax(dim=1) == labels).sum()) for logits, labels in batches) / len(dev)

    return Objective(
        model, tokenizer, train, lambda batch: functional.cross_entropy(*logits_and_labels(batch)), accuracy
    )
