"""Words as numbers, and a cache for whatever is computed from a word's text."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from threading import Lock
from typing import Any, Self
from weakref import WeakKeyDictionary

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


class Numbering(dict[str, int]):
    """Gives each text a number when it is first looked up. `lexicon()` then describes those numbers."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__({"": len(vocabulary)})
        self._vocabulary, self._others = vocabulary, [""]

    def __missing__(self, text: str) -> int:
        number = self._vocabulary.find(text)
        # Another spelling of a word, such as "Cat", keeps its own text.
        if number is None or self._vocabulary.words[number] != text:
            number = len(self._vocabulary) + len(self._others)
            self._others.append(text)
        self[text] = number
        return number

    def lexicon(self) -> Lexicon:
        return Lexicon(self._vocabulary, self._others)


class WordCache:
    """Remembers `compute(texts)`, which gives an array with a row for each text. Only words in use are computed."""

    def __init__(self, compute: Callable[[Sequence[str]], Array]) -> None:
        self._compute, self._lock = compute, Lock()
        self._rows: Array
        self._clear()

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
            if (row_of_word := self._row_of_word.get(lexicon)) is None:
                row_of_word = self._row_of_word[lexicon] = np.full(len(lexicon), -1, np.int32)
            indices = [row_of_word.take(each) for each in words]
            missing = [each[found < 0] for each, found in zip(words, indices, strict=True)]
            if len(new_words := np.concatenate(missing)) or not self._row_of_text:
                # Even a request for no words needs one row, which gives the rows their shape.
                new_words = np.unique(new_words) if len(new_words) else np.array([lexicon.empty])
                row_of_word[new_words] = self._add(lexicon.texts(new_words))
                indices = [row_of_word.take(each) for each in words]
            return self._rows, indices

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
        self._row_of_word = WeakKeyDictionary[Lexicon, Integers]()


@lru_cache(maxsize=16)
def positions_in(words: WordList) -> WordCache:
    """Each word's position in the list, or -1."""
    return WordCache(lambda texts: np.array([-1 if at is None else at for at in map(words.find, texts)], np.int32))
