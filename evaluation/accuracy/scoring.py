"""Insider and outsider accuracy."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from dwenv.agents.interface.agent import Agent, best_codes
from dwenv.agents.interface.asking import Failure, ask, isolating_errors
from dwenv.agents.specs import Spec, make_agent, name_of
from dwenv.arguments import checked
from dwenv.errors import DwenvError, MoveError
from dwenv.evaluation.accuracy.published import published_accuracy
from dwenv.evaluation.accuracy.questions import ROLE_OF, Exam, read_exams
from dwenv.evaluation.statistics.intervals import Interval, clustered_interval
from dwenv.files.outputs import check_replaceable
from dwenv.files.spreadsheets import write_table
from dwenv.files.text import PathLike
from dwenv.replays.dogwhistle import check_task
from dwenv.replays.invalid import InvalidRows
from dwenv.replays.sample import find_data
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
    agent: str
    lang: str
    skipped: int
    first_skipped: str | None = None
    insider: Accuracy | None = None
    outsider: Accuracy | None = None


class _Answer(Struct, frozen=True, gc=False):
    alone: Sequence[int]
    code: Code
    failure: str | None = None


@checked
def evaluate(
    path: PathLike,
    agent: Spec = "embedding",
    *,
    split: str = "dev",
    task: str | None = None,
    lang: str | None = None,
    predictions: PathLike | None = None,
    encoding: str = "utf-8",
    skip_invalid: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
) -> Evaluation:
    """Score an agent on a DogWhistle folder or file, on the human games, or on records."""
    path, invalid = find_data(path, lang), InvalidRows(skip_invalid)
    if predictions:
        check_replaceable(predictions)
    exams = read_exams(path, split, check_task(task) if task else None, lang, encoding, invalid)
    player = make_agent(agent, exams[0].lang)
    for rules in {view.rules for exam in exams for view in exam.views}:
        player.check_rules(rules)
    total, done = sum(len(exam.views) for exam in exams), 0
    results: dict[str, Any] = {}
    table: list[Sequence[object]] = [_PREDICTION_COLUMNS]
    for exam in exams:
        answers: list[_Answer] = []
        for batch in _sit(player, exam, seed):
            answers += batch
            if all(answer.failure for answer in answers):
                raise DwenvError(f"agent {name_of(agent)!r} failed on all of {len(answers)} turns: {batch[0].failure}")
            done += len(batch)
            if progress:
                progress(done, total)
        alone = [answers[q.view].alone[q.position] for q in exam.questions]
        joint = [a if q.lone else answers[q.view].code[q.position] for q, a in zip(exam.questions, alone, strict=True)]
        failures = [answer.failure for answer in answers if answer.failure]
        results[exam.task] = Accuracy(
            n=len(alone),
            scored_alone=player.overrides("score"),
            forfeits=len(failures),
            chance=float(np.mean([1 / exam.views[q.view].rules.slots for q in exam.questions])),
            code_chance=float(np.mean([1 / len(view.rules.codes) for view in exam.views])),
            first_forfeit=failures[0] if failures else None,
            published=published_accuracy(exam.task, split if path.is_dir() else path.stem.lower(), len(alone)),
            **(_mark(exam, answers, alone, joint) if exam.labelled else {}),
        )
        table += _predictions(exam, alone, joint) if predictions else ()
    if predictions:
        write_table(predictions, table)
    return Evaluation(name_of(agent), exams[0].lang, invalid.count, invalid.first, **results)


def _predictions(exam: Exam, alone: list[int], joint: list[int]) -> list[tuple[object, ...]]:
    """A row for each of the file's, skipped ones too, so that a submission lines up with it."""
    rows: list[tuple[int, tuple[object, ...]]] = [
        (q.line, (exam.task, q.id, exam.views[q.view].clues[q.position], *guesses))
        for q, *guesses in zip(exam.questions, alone, joint, strict=True)
    ]
    rows += [(line, (exam.task, row_id, "", *_NO_GUESS[:2])) for line, row_id in exam.skipped]
    return [row for _, row in sorted(rows, key=lambda each: each[0])]


def _sit(agent: Agent, exam: Exam, seed: int) -> Iterator[list[_Answer]]:
    """The agent's answers, a batch at a time. It is handed views, and never the exam."""
    role = ROLE_OF[exam.task]
    scores_suffice = agent.overrides("score") and not agent.overrides("decode" if role == "decoder" else "intercept")
    for start in range(0, len(exam.views), _BATCH):
        views = exam.views[start : start + _BATCH]
        scored = _scored(agent, views) if agent.overrides("score") else None
        if scored and scores_suffice:
            yield scored
            continue
        # Seeded by the view itself, so that the order of the rows changes no prediction.
        rngs = [hashed_rng(seed, repr((view.options, view.clues))) for view in views]
        coded = list(map(_from_code, ask(agent, role, views, rngs), views))
        pairs = zip(scored or coded, coded, strict=True)
        yield [_Answer(first.alone, second.code, first.failure or second.failure) for first, second in pairs]


def _scored(agent: Agent, views: list[GuessView]) -> list[_Answer]:
    def answers(part: slice) -> list[_Answer]:
        scores = agent.score_batch(views[part])
        codes = best_codes(scores, views[part])
        return [_Answer(np.argmax(each, axis=-1).tolist(), code) for each, code in zip(scores, codes, strict=True)]

    return [
        _failed(each.detail) if isinstance(each, Failure) else each for each in isolating_errors(answers, len(views))
    ]


def _failed(cause: str) -> _Answer:
    return _Answer(_NO_GUESS, _NO_GUESS, cause)


def _from_code(move: Any, view: GuessView) -> _Answer:
    if isinstance(move, Failure):
        return _failed(move.detail)
    try:
        code = check_code(move, view.rules)
    except MoveError as error:
        return _failed(error.detail)
    return _Answer(code, code)


def _mark(exam: Exam, answers: list[_Answer], alone: list[int], joint: list[int]) -> dict[str, Any]:
    questions = exam.questions
    labels = np.array([q.label for q in questions])
    clusters = [q.game for q in questions], [q.topic for q in questions]
    marks: dict[str, Any] = {"clustered_by": ("game", exam.topic)}
    for prefix, guesses in (("", alone), ("joint_", joint)):
        marks[f"{prefix}accuracy"] = float((labels == guesses).mean())
        marks[f"{prefix}interval"] = clustered_interval(labels == guesses, *clusters)

    # A clue given twice in one turn has no certain position, so a code is marked as a set of (clue, slot) pairs.
    truth: dict[int, set[tuple[str, int | None]]] = defaultdict(set)
    for q in questions:
        if not q.lone:
            truth[q.view].add((exam.views[q.view].clues[q.position], q.label))
    games = {q.view: q.game for q in questions if len(truth.get(q.view, ())) == len(exam.views[q.view].clues)}
    right = np.array([truth[v] == set(zip(exam.views[v].clues, answers[v].code, strict=False)) for v in games])
    if games:
        interval = clustered_interval(right, games.values())
        marks |= {"codes": len(games), "code_accuracy": float(right.mean()), "code_interval": interval}

    if all(q.recorded is not None for q in questions):
        hits = labels == [q.recorded for q in questions]
        misses = np.bincount([q.view for q in questions], ~hits)
        by = next(iter(exam.recorded_by)) if len(exam.recorded_by) == 1 else "recorded players"
        marks["recorded"] = Recorded(by, float(hits.mean()), float((misses == 0).mean()))
    return marks
