"""Keyword decks and clue vocabularies."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from hashlib import sha256
from os import PathLike as OsPath
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.seeds import hashed_rng
from dwenv.words.reading import MAX_WORDS, read_words
from dwenv.words.spelling import HAN, MAX_CLUE_LENGTH, Words, banned_strings, fold, spell_out

LANGUAGES = ("zh", "en")
DATA = Path(__file__).parents[1] / "data"


def check_lang(lang: str) -> str:
    if lang not in LANGUAGES:
        raise DwenvError(f"unknown language {lang!r}; choose from {', '.join(LANGUAGES)}")
    return lang


def lang_of(words: Iterable[str]) -> str:
    """Chinese if most of the words hold a Chinese character, else English."""
    return "zh" if sum(1 if HAN.search(word) else -1 for word in words) >= 0 else "en"


class WordList(Sequence[str]):
    """Distinct words in a fixed order. Of words that differ only in case, width or script, the first is kept."""

    _kind = "word list"
    _minimum = 1

    @checked
    def __init__(self, words: Iterable[str], source: str = "") -> None:
        place = f"{source}: " if source else ""
        distinct: dict[str, str] = {}
        for word in words:
            if not isinstance(word, str) or len(word) > MAX_CLUE_LENGTH or not fold(word):
                raise DwenvError(f"{place}{word!r:.80} is not a word of 1 to {MAX_CLUE_LENGTH} characters")
            distinct.setdefault(fold(word), word.strip())
            if len(distinct) > MAX_WORDS:
                raise DwenvError(f"{place}a {self._kind} holds at most {MAX_WORDS:,} words")
        if len(distinct) < self._minimum:
            raise DwenvError(f"{place}a {self._kind} needs {self._minimum} distinct words, and has {len(distinct)}")
        self.words: Words = tuple(distinct.values())
        self._ids = {folded: index for index, folded in enumerate(distinct)}
        self._banned: dict[tuple[str, bool], NDArray[np.intp]] = {}

    def __len__(self) -> int:
        return len(self.words)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Words: ...
    def __getitem__(self, index: int | slice) -> str | Words:
        return self.words[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.find(word) is not None

    def __repr__(self) -> str:
        return f"<{self._kind} of {len(self):,} words>"

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.words,)

    def find(self, word: str) -> int | None:
        """The word's position, whatever its case, width or script."""
        found = self._ids.get(word)
        return self._ids.get(fold(word)) if found is None else found

    @cached_property
    def checksum(self) -> str:
        return sha256("\n".join(self.words).encode()).hexdigest()[:16]

    def banned_by(self, keywords: Words, bans_characters: bool) -> NDArray[np.intp]:
        """The positions of the words that a team with these keywords may not give. A position may appear twice."""
        return np.concatenate([self._banned_by(keyword, bans_characters) for keyword in keywords])

    def _banned_by(self, keyword: str, bans_characters: bool) -> NDArray[np.intp]:
        key = keyword, bans_characters
        if key not in self._banned:
            text, ends = self._spelled
            hits = [at for banned in banned_strings(*key) if banned for at in _occurrences(banned, text)]
            self._banned[key] = np.unique(np.searchsorted(ends, hits, side="right"))
        return self._banned[key]

    @cached_property
    def _spelled(self) -> tuple[str, NDArray[np.intp]]:
        spelled = [spell_out(word) + "\n" for word in self.words]
        return "".join(spelled), np.cumsum([len(word) for word in spelled])


class Deck(WordList):
    """The words from which keywords are dealt."""

    _kind = "deck"
    # Four keywords for each of two teams.
    _minimum = 8

    @checked
    def split(self, held_out: float = 0.2, seed: int = 0) -> tuple["Deck", "Deck"]:
        """Two decks with no word in common: one to train on, and one with the share `held_out` of the words."""
        if not 0 < held_out < 1:
            raise DwenvError(f"the share of keywords held out must be between 0 and 1, not {held_out}")
        held = hashed_rng(seed, "split").permutation(len(self)) < round(held_out * len(self))
        words = np.array(self.words, dtype=object)
        return Deck(words[~held], "the split's training part"), Deck(words[held], "the split's held-out part")


class Vocabulary(WordList):
    """The words from which clues are picked, where clues are not free text."""

    _kind = "vocabulary"


def _occurrences(needle: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(needle, at + 1)) >= 0:
        yield at


DeckSource = PathLike | Iterable[str] | None
VocabularySource = DeckSource | int


@checked
def load_deck(source: DeckSource = None, lang: str = "zh") -> Deck:
    """The bundled deck, or one from words, a text file with a word on each line, or a DogWhistle insider file."""
    if source is None:
        return bundled_deck(lang)
    if isinstance(source, str | OsPath):
        return Deck(read_words(source), str(source))
    return source if isinstance(source, Deck) else Deck(source)


@checked
def load_vocabulary(source: VocabularySource = None, lang: str = "zh") -> Vocabulary:
    """The bundled vocabulary, its commonest `source` words, the `"broad"` attributes, or one from words or a file."""
    if isinstance(source, str) and source == "broad":
        return broad_vocabulary(lang)
    if source is None or isinstance(source, int | np.integer):
        return bundled_vocabulary(lang) if source is None else bundled_vocabulary(lang, int(source))
    if isinstance(source, str | OsPath):
        return Vocabulary(read_words(source), str(source))
    return source if isinstance(source, Vocabulary) else Vocabulary(source)


@cache
def bundled_deck(lang: str) -> Deck:
    return Deck(_bundled("deck", lang))


@cache
def bundled_vocabulary(lang: str, size: int | None = None) -> Vocabulary:
    if size is not None and size < 1:
        raise DwenvError(f"a vocabulary's size must be 1 or more, not {size}")
    return Vocabulary(_bundled("vocabulary", lang)[:size])


@cache
def broad_vocabulary(lang: str) -> Vocabulary:
    """The rated attributes, except those that are too vague to be a fair clue, such as "everyday"."""
    return Vocabulary(word for group, words in attribute_groups(lang).items() if group != "vague" for word in words)


def attribute_groups(lang: str) -> dict[str, list[str]]:
    lines = (DATA / "ratings" / f"attributes-{check_lang(lang)}.tsv").read_text("utf-8").splitlines()
    return {group: words.split(",") for group, words in (line.split("\t") for line in lines)}


def _bundled(kind: str, lang: str) -> list[str]:
    return (DATA / f"{kind}-{check_lang(lang)}.txt").read_text("utf-8").splitlines()
