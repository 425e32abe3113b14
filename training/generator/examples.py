"""What a clue generator learns from: clues, each with what its giver could see."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple, cast

from dwenv.errors import DwenvError
from dwenv.replays.invalid import InvalidRows
from dwenv.replays.reading import is_dogwhistle, stream_games
from dwenv.rules.sets import CODE_LENGTH, SLOTS
from dwenv.rules.views import EncoderView
from dwenv.training.finetuning.pairs import Pair, read_pairs
from dwenv.training.finetuning.schedule import Schedule, Watcher

GENERATOR = Schedule(learning_rate=5e-4, dev_rows=600)
DEFAULT_MODEL = "google/flan-t5-small"
_MAX_DEALT_HISTORY = 5


class Example(NamedTuple):
    view: EncoderView
    slot: int
    clue: str

    @property
    def keyword(self) -> str:
        return self.view.keywords[self.slot]


class Examples(NamedTuple):
    """`reported` are those of the split that the final figures come from."""

    train: list[Example]
    dev: list[Example]
    reported: list[Example]


def read_examples(path: Path, split: str, encoding: str, invalid: InvalidRows, watcher: Watcher) -> Examples:
    """A DogWhistle folder has its own splits. From anything else, the keywords that `read_pairs` holds out are dev."""
    if is_dogwhistle(path) and path.is_dir():
        parts = {name: list(_played(path, name, encoding, invalid)) for name in dict.fromkeys(("train", "dev", split))}
        return Examples(parts["train"], parts["dev"], parts[split])
    if split != "dev":
        raise DwenvError(f"{path}: has no split {split!r}; only a DogWhistle folder has splits")
    pairs = read_pairs(path, encoding, invalid)
    try:
        played = list(_played(path, "train", encoding, InvalidRows(True)))
    except DwenvError:
        watcher.note("The file holds pairs and no games, so other keywords and past clues are dealt at random")
        played = [*_dealt(pairs.train, pairs.lang), *_dealt(pairs.dev, pairs.lang)]
    held = {pair.keyword for pair in pairs.dev}
    train, dev = ([each for each in played if (each.keyword in held) == is_dev] for is_dev in (False, True))
    if not (train and dev):
        raise DwenvError(f"{path}: too few whole turns to train on some and hold others out")
    return Examples(train, dev, dev)


def _played(path: Path, split: str, encoding: str, invalid: InvalidRows) -> Iterator[Example]:
    for record in stream_games(path, split, encoding, invalid):
        for view, turn in record.views("encoder"):
            for slot, clue in zip(turn.code, turn.clues or (), strict=False):
                yield Example(cast(EncoderView, view), slot, clue)


def _dealt(pairs: list[Pair], lang: str) -> Iterator[Example]:
    """Each pair with three random other keywords, and a few of its keyword's other clues as its history."""
    random, clues_of = Random(0), defaultdict[str, list[str]](list)
    for keyword, clue in sorted(set(pairs)):
        clues_of[keyword].append(clue)
    keywords = list(clues_of)
    for keyword, clue in sorted(pairs):
        dealt = [each for each in random.sample(keywords, SLOTS) if each != keyword][: SLOTS - 1]
        slot = random.randrange(SLOTS)
        dealt.insert(slot, keyword)
        drawn = random.sample(clues_of[keyword], min(len(clues_of[keyword]), random.randint(0, _MAX_DEALT_HISTORY)))
        history = tuple(tuple(past for past in drawn if past != clue and at == slot) for at in range(SLOTS))
        code = tuple((slot + step) % SLOTS for step in range(CODE_LENGTH))
        yield Example(EncoderView(lang=lang, keywords=tuple(dealt), code=code, history=history), slot, clue)
