"""Insider and outsider accuracy."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np
from msgspec import Struct

from dwenv.agents.interface.agent import Agent, best_codes
from dwenv.agents.interface.asking import Failure, ask, isolating_errors
from dwenv.agents.llm.cache import REPLIES_FOLDER, keeping_replies
from dwenv.agents.specs import Spec, make_agent, name_of
from dwenv.arguments import checked
from dwenv.errors import DwenvError, MoveError
from dwenv.evaluation.accuracy.datasets import ROLE_OF, Dataset, read_datasets
from dwenv.evaluation.accuracy.published import published_accuracy
from dwenv.evaluation.runs.estimates import OnEstimate, calls_server, estimate_moves
from dwenv.evaluation.runs.provenance import provenance_of
from dwenv.evaluation.statistics.intervals import Interval, clustered_interval
from dwenv.evaluation.statistics.usage import Usage, UsageCounter, usage_warnings
from dwenv.files.manifests import Manifest, open_folder
from dwenv.files.outputs import check_replaceable
from dwenv.files.spreadsheets import write_table
from dwenv.files.text import PathLike
from dwenv.replays.dogwhistle import check_task
from dwenv.replays.invalid import InvalidRows
from dwenv.replays.reading import is_dogwhistle
from dwenv.replays.sample import find_data, is_sample
from dwenv.rules.moves import check_code
from dwenv.rules.sets import RANGES, Code
from dwenv.rules.views import GuessView
from dwenv.seeds import hashed_rng

Progress = Callable[[int, int], None]
_PREDICTION_COLUMNS = ("task", "id", "clue", "prediction", "joint_prediction")
_BATCH = 256
_NO_GUESS = (-1,) * RANGES["code_length"][1]


class Recorded(Struct, frozen=True):
    """How the guesses in the file did. They were whole codes, so `accuracy` compares with `joint_accuracy`."""

    by: str
    accuracy: float
    code_accuracy: float | None


class Accuracy(Struct, frozen=True, kw_only=True):
    """One task's result. The rates are `None` where the file has no labels.

    `accuracy` scores each clue alone, from the agent's scores or, if not `scored_alone`, from its code.
    `joint_accuracy` is per clue too, from the code. `code_accuracy` needs every clue right, over `codes` turns.
    """

    n: int
    accuracy: float | None = None
    interval: Interval | None = None
    joint_accuracy: float | None = None
    joint_interval: Interval | None = None
    codes: int = 0
    code_accuracy: float | None = None
    code_interval: Interval | None = None
    clustered_by: tuple[str, ...] = ()
    scored_alone: bool
    forfeits: int
    first_forfeit: str | None
    recorded: Recorded | None = None
    published: dict[str, float] = {}
    chance: float = 1 / 4
    code_chance: float = 1 / 24


class Evaluation(Struct, frozen=True, omit_defaults=True):
    """`split` is given for a folder in DogWhistle's layout."""

    agent: str
    lang: str
    skipped: int
    first_skipped: str | None = None
    insider: Accuracy | None = None
    outsider: Accuracy | None = None
    split: str | None = None
    usage: list[Usage] = []
    warnings: list[str] = []


class _Prediction(Struct, frozen=True, gc=False):
    """For one view: each clue's best slot, and the whole code."""

    alone: Sequence[int]
    code: Code
    failure: str | None = None


@checked
def evaluate(
    path: PathLike,
    agent: Spec = "embedding",
    *,
    split: str | None = None,
    task: str | None = None,
    lang: str | None = None,
    predictions: PathLike | None = None,
    encoding: str = "utf-8",
    skip_invalid: bool = False,
    seed: int = 0,
    out: PathLike | None = None,
    progress: Progress | None = None,
    on_estimate: OnEstimate | None = None,
) -> Evaluation:
    """Score an agent on a DogWhistle folder or file, on the human games, or on records.

    `split` defaults to `dev`, since DogWhistle's `test` may have no labels. For the bundled sample it is `test`,
    since bundled agents learned from the other two. A server's replies are kept in `out`, for resuming.
    """
    split = split or ("test" if is_sample(path) else "dev")
    path, invalid = find_data(path, lang), InvalidRows(skip_invalid)
    has_splits = path.is_dir() and is_dogwhistle(path)
    if predictions:
        check_replaceable(predictions)
    datasets = read_datasets(path, split, check_task(task) if task else None, lang, encoding, invalid)
    player = make_agent(agent, datasets[0].lang)
    for rules in {view.rules for dataset in datasets for view in dataset.views}:
        player.check_rules(rules)
    name, usage = name_of(agent), UsageCounter()
    if on_estimate:
        on_estimate(estimate_moves(name, player, [view for dataset in datasets for view in dataset.views]))
    total, done = sum(len(dataset.views) for dataset in datasets), 0
    answers_by_dataset: list[list[_Prediction]] = [[] for _ in datasets]
    with _keeping_replies(out, agent, player, datasets[0].lang):
        for dataset, answers in zip(datasets, answers_by_dataset, strict=True):
            for batch in _predict(player, dataset, seed, partial(usage.add_moves, name)):
                answers += batch
                if all(answer.failure for answer in answers):
                    raise DwenvError(f"agent {name!r} failed on all of {len(answers)} turns: {batch[0].failure}")
                done += len(batch)
                if progress:
                    progress(done, total)
    results: dict[str, Any] = {"usage": usage.totals(), "warnings": usage_warnings(usage.totals())}
    table: list[Sequence[object]] = [_PREDICTION_COLUMNS]
    for dataset, answers in zip(datasets, answers_by_dataset, strict=True):
        alone = [answers[each.view].alone[each.position] for each in dataset.examples]
        joint = [
            slot if each.without_turn else answers[each.view].code[each.position]
            for each, slot in zip(dataset.examples, alone, strict=True)
        ]
        failures = [answer.failure for answer in answers if answer.failure]
        results[dataset.task] = Accuracy(
            n=len(alone),
            scored_alone=player.gives_scores(ROLE_OF[dataset.task]),
            forfeits=len(failures),
            chance=float(np.mean([1 / dataset.views[each.view].rules.slots for each in dataset.examples])),
            code_chance=float(np.mean([1 / len(view.rules.codes) for view in dataset.views])),
            first_forfeit=failures[0] if failures else None,
            published=published_accuracy(dataset.task, split if has_splits else path.stem.lower(), len(alone)),
            **(_accuracies(dataset, answers, alone, joint) if dataset.labelled else {}),
        )
        table += _prediction_rows(dataset, alone, joint) if predictions else ()
    if predictions:
        write_table(predictions, table)
    return Evaluation(
        name, datasets[0].lang, invalid.count, invalid.first, split=split if has_splits else None, **results
    )


@contextmanager
def _keeping_replies(out: PathLike | None, spec: Spec, agent: Agent, lang: str) -> Iterator[None]:
    """Only an agent that calls a server has anything to keep, so no folder is made for another."""
    settings = {"agent": name_of(spec), "provenance": provenance_of(agent, spec, lang, saved=False)}
    manifest = Manifest.of("evaluate", settings, (REPLIES_FOLDER,))
    with (
        open_folder(out, manifest) if out and calls_server(agent) else nullcontext() as folder,
        keeping_replies(folder),
    ):
        yield


def _prediction_rows(dataset: Dataset, alone: list[int], joint: list[int]) -> list[tuple[object, ...]]:
    """A row for each row of the file, including skipped ones, so that a submission lines up with it."""
    rows: list[tuple[int, tuple[object, ...]]] = [
        (each.line, (dataset.task, each.id, dataset.views[each.view].clues[each.position], *guesses))
        for each, *guesses in zip(dataset.examples, alone, joint, strict=True)
    ]
    rows += [(line, (dataset.task, row_id, "", *_NO_GUESS[:2])) for line, row_id in dataset.skipped]
    return [row for _, row in sorted(rows, key=lambda each: each[0])]


def _predict(
    agent: Agent, dataset: Dataset, seed: int, count_usage: Callable[[list[Any]], None]
) -> Iterator[list[_Prediction]]:
    """The agent's answers, a batch at a time. It is given only views, and so no label."""
    role = ROLE_OF[dataset.task]
    for start in range(0, len(dataset.views), _BATCH):
        views = dataset.views[start : start + _BATCH]
        scored = _from_scores(agent, views) if agent.gives_scores(role) else None
        if scored and agent.guesses_best_code(role):
            yield scored
            continue
        # Seeded by the view itself, so that the order of the rows changes no prediction.
        rngs = [hashed_rng(seed, repr((view.options, view.clues))) for view in views]
        count_usage(moves := ask(agent, role, views, rngs))
        coded = list(map(_from_code, moves, views))
        pairs = zip(scored or coded, coded, strict=True)
        yield [_Prediction(first.alone, second.code, first.failure or second.failure) for first, second in pairs]


def _from_scores(agent: Agent, views: list[GuessView]) -> list[_Prediction]:
    def answers(part: slice) -> list[_Prediction]:
        scores = agent.score_batch(views[part])
        codes = best_codes(scores, views[part])
        return [_Prediction(np.argmax(each, axis=-1).tolist(), code) for each, code in zip(scores, codes, strict=True)]

    return [
        _failed(each.detail) if isinstance(each, Failure) else each for each in isolating_errors(answers, len(views))
    ]


def _failed(cause: str) -> _Prediction:
    return _Prediction(_NO_GUESS, _NO_GUESS, cause)


def _from_code(move: Any, view: GuessView) -> _Prediction:
    if isinstance(move, Failure):
        return _failed(move.detail)
    try:
        code = check_code(move, view.rules)
    except MoveError as error:
        return _failed(error.detail)
    return _Prediction(code, code)


def _accuracies(dataset: Dataset, answers: list[_Prediction], alone: list[int], joint: list[int]) -> dict[str, Any]:
    examples = dataset.examples
    labels = np.array([each.label for each in examples])
    clusters = [each.game for each in examples], [each.topic for each in examples]
    figures: dict[str, Any] = {"clustered_by": ("game", dataset.topic)}
    for prefix, guesses in (("", alone), ("joint_", joint)):
        figures[f"{prefix}accuracy"] = float((labels == guesses).mean())
        figures[f"{prefix}interval"] = clustered_interval(labels == guesses, *clusters)

    # A clue given twice in one turn has no certain position, so a code is scored as a set of (clue, slot) pairs.
    truth: dict[int, set[tuple[str, int | None]]] = defaultdict(set)
    for each in examples:
        if not each.without_turn:
            truth[each.view].add((dataset.views[each.view].clues[each.position], each.label))
    # The game of each view whose clues all have a label.
    games = {
        each.view: each.game
        for each in examples
        if len(truth.get(each.view, ())) == len(dataset.views[each.view].clues)
    }
    right = np.array([truth[v] == set(zip(dataset.views[v].clues, answers[v].code, strict=False)) for v in games])
    if games:
        interval = clustered_interval(right, games.values())
        figures |= {"codes": len(games), "code_accuracy": float(right.mean()), "code_interval": interval}

    if all(each.recorded is not None for each in examples):
        hits = labels == [each.recorded for each in examples]
        misses = np.bincount([each.view for each in examples], ~hits)
        by = next(iter(dataset.recorded_by)) if len(dataset.recorded_by) == 1 else "recorded players"
        figures["recorded"] = Recorded(by, float(hits.mean()), float((misses == 0).mean()))
    return figures
