"""Words as numbers, and a cache for whatever is computed from a word's text."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from threading import Lock
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from numpy.typing import NDArray

from dwenv.words import Vocabulary, WordList

Array = NDArray[Any]
Integers = NDArray[np.integer[Any]]

_MAX_CACHE_BYTES = 2**29
_WORDS_AT_ONCE = 256


class Lexicon:
    """Texts by number: first the game's vocabulary, then any `others`. The number `empty` stands for no word."""

    def __init__(self, vocabulary: Vocabulary, others: Iterable[str] = ("",)) -> None:
        self.vocabulary, self.others = vocabulary, tuple(others)
        self.empty = len(vocabulary) + self.others.index("")

    def __len__(self) -> int:
        return len(self.vocabulary) + len(self.others)

    def texts(self, words: Integers) -> list[str]:
        """The text of each of these numbers, as one flat list."""
        known, size = self.vocabulary.words, len(self.vocabulary)
        return [known[word] if word < size else self.others[word - size] for word in words.ravel().tolist()]


class Numbering:
    """Gives each text a number when it first meets it. `lexicon()` then describes those numbers.

    Another spelling of a word in the vocabulary, such as "Cat", gets its own number, and so keeps its own text.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self.empty = vocabulary, len(vocabulary)
        self._others = {"": self.empty}

    def numbers(self, texts: Iterable[str]) -> Integers:
        known, others, size = _numbers_by_spelling(self._vocabulary), self._others, len(self._vocabulary)
        numbers = [known[text] if text in known else others.setdefault(text, size + len(others)) for text in texts]
        return np.array(numbers, np.intp)

    def lexicon(self) -> Lexicon:
        return Lexicon(self._vocabulary, self._others)


@lru_cache(maxsize=16)
def _numbers_by_spelling(vocabulary: Vocabulary) -> dict[str, int]:
    return {word: number for number, word in enumerate(vocabulary.words)}


class WordCache:
    """Remembers `compute(texts)`, which gives an array with a row for each text. Only words in use are computed.

    New words are computed together, and a matrix product rounds each row by its position. So the last bits of a row
    can depend on which words were asked for earlier.
    """

    _instances: ClassVar[WeakSet["WordCache"]] = WeakSet()

    def __init__(self, compute: Callable[[Sequence[str]], Array]) -> None:
        self._compute, self._lock = compute, Lock()
        self._rows: Array
        self._clear()
        self._instances.add(self)

    @classmethod
    def clear_all(cls) -> None:
        """Empty every cache of this process, so that later rows do not depend on earlier work."""
        for cache in list(cls._instances):
            with cache._lock:
                cache._clear()

    def __reduce__(self) -> tuple[Any, ...]:
        return WordCache, (self._compute,)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __call__(self, lexicon: Lexicon, words: Integers) -> Array:
        """The row of each word: the shape of `words`, then the shape of a row."""
        rows, [indices] = self.locate(lexicon, words)
        return rows[indices]

    def locate(self, lexicon: Lexicon, *words: Integers) -> tuple[Array, list[Integers]]:
        """All the rows so far, and for each array of words its indices into them. A kernel then needs no copy."""
        with self._lock:
            if self._rows[: len(self._row_of_text)].nbytes > _MAX_CACHE_BYTES:
                self._clear()
            row_of_word = self._rows_of_words(lexicon)
            indices = [row_of_word.take(each) for each in words]
            missing = [each[found < 0] for each, found in zip(words, indices, strict=True)]
            if len(new_words := np.concatenate(missing)) or not self._row_of_text:
                # Even a request for no words needs one row, which gives the rows their shape.
                new_words = np.unique(new_words) if len(new_words) else np.array([lexicon.empty])
                row_of_word[new_words] = self._add(lexicon.texts(new_words))
                indices = [row_of_word.take(each) for each in words]
            return self._rows, indices

    def _rows_of_words(self, lexicon: Lexicon) -> Integers:
        """(words,): each word's row, or -1. A new lexicon starts from the last one that had the same vocabulary."""
        if (rows := self._row_of_word.get(lexicon)) is None:
            rows, size = np.full(len(lexicon), -1, np.int32), len(lexicon.vocabulary)
            if (last := self._row_of_word.get(lexicon.vocabulary)) is not None:
                rows[:size] = last[:size]
            self._row_of_word[lexicon] = self._row_of_word[lexicon.vocabulary] = rows
        return rows

    def _add(self, texts: list[str]) -> list[int]:
        """The index of each text's row, which is computed if it is new."""
        new_texts = [text for text in dict.fromkeys(texts) if text not in self._row_of_text]
        for start in range(0, len(new_texts), _WORDS_AT_ONCE):
            batch = new_texts[start : start + _WORDS_AT_ONCE]
            computed, first = self._compute(batch), len(self._row_of_text)
            if first + len(batch) > len(self._rows):
                grown = np.empty((2 * first + len(new_texts) - start, *computed.shape[1:]), computed.dtype)
                if first:
                    grown[:first] = self._rows[:first]
                self._rows = grown
            self._rows[first : first + len(batch)] = computed
            self._row_of_text.update(zip(batch, range(first, first + len(batch)), strict=True))
        return [self._row_of_text[text] for text in texts]

    def _clear(self) -> None:
        self._rows = np.empty(0)
        self._row_of_text: dict[str, int] = {}
        self._row_of_word = WeakKeyDictionary[Lexicon | Vocabulary, Integers]()


@lru_cache(maxsize=16)
def positions_in(words: WordList) -> WordCache:
    """Each word's position in the list, or -1."""
    return WordCache(lambda texts: np.array([-1 if at is None else at for at in map(words.find, texts)], np.int32))
