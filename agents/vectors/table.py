"""A table of word vectors, and the file that it is saved in."""

import hashlib
import zlib
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import msgspec
import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from dwenv.agents.vectors.fallback import RowFinder, rows_for
from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.files.formats import format_fault
from dwenv.files.text import PathLike, replacing

Floats = NDArray[np.float32]

FORMAT_VERSION = 1
_REMEMBERED_TEXTS = 2**16


class VectorTable:
    """Words and their vectors. It never changes, so copies share it. Of a repeated word, the first row counts."""

    @checked
    def __init__(
        self, words: Iterable[str], vectors: Any, *, lang: str | None = None, models: tuple[str, ...] = ()
    ) -> None:
        self._words = tuple(words)
        try:
            matrix = np.array(vectors, dtype=np.float32)
        except (TypeError, ValueError):
            raise DwenvError("a table's vectors must be rows of numbers, all of one length") from None
        if matrix.ndim != 2 or len(matrix) != len(self._words) or not matrix.size:
            raise DwenvError(f"a table needs a vector for each word: {len(self._words)} words, shape {matrix.shape}")
        if not np.isfinite(matrix).all():
            raise DwenvError("a table's vectors must be finite")
        self._hold(matrix, lang, models)

    def _hold(self, vectors: Floats, lang: str | None, models: tuple[str, ...]) -> None:
        vectors.flags.writeable = False
        self.vectors = vectors
        self.lang = lang
        self.models = tuple(models)
        self.dim: int = self.vectors.shape[1]
        # Set by load_vectors to the call that loads this table again, so that a pickle need not hold the numbers.
        self.reload: Callable[[], VectorTable] | None = None
        self._remembered = lru_cache(_REMEMBERED_TEXTS)(self._mean_of_pieces)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.row_of(word) is not None

    def __len__(self) -> int:
        return len(self.vectors)

    def __repr__(self) -> str:
        return f"<VectorTable of {len(self):,} words x {self.dim}, lang={self.lang!r}, models={self.models!r}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self.reload:
            return self.reload, ()
        return _restore, (self.words, self.vectors, self.lang, self.models)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return self._words

    @cached_property
    def row_of(self) -> RowFinder:
        """A function from a word, spelt exactly, to its row of `vectors` or None."""
        return dict(zip(reversed(self.words), reversed(range(len(self.words))), strict=True)).get

    @cached_property
    def checksum(self) -> str:
        """Twelve hex digits that change with any word or number."""
        digest = hashlib.sha256(msgspec.json.encode(self.words))
        digest.update(np.ascontiguousarray(self.vectors).data)
        return digest.hexdigest()[:12]

    def vector(self, text: str) -> Floats:
        """The word's vector, else the mean over its pieces or characters, else zeros. The array is read-only."""
        return self._remembered(text)

    def embed(self, texts: Iterable[str]) -> Floats:
        """A row for each text: of unit length, or zeros if none of it is known."""
        return unit_rows(np.array([self._remembered(text) for text in texts], dtype=np.float32).reshape(-1, self.dim))

    @checked
    def nearest(self, text: str, count: int = 16, among: Iterable[str] | None = None) -> list[tuple[str, float]]:
        """The words closest to the text, other than itself, with their cosines. `among` narrows the choice."""
        if not self.vector(text).any():
            raise DwenvError(f"no part of {text!r} is in the table")
        words = self.words if among is None else [word for word in among if word in self]
        cosines = (unit_rows(self.vectors) if among is None else self.embed(words)) @ self.embed([text])[0]
        best = np.argsort(-cosines, kind="stable")[: count + 1]
        return [(words[row], float(cosines[row])) for row in best if words[row] != text][:count]

    @checked
    def save(self, path: PathLike) -> None:
        """Write an .npz file, with each row rounded to int8 on a scale of its own."""
        peaks = np.abs(self.vectors).max(axis=1, keepdims=True)
        levels = np.rint(self.vectors / np.where(peaks > 0, peaks, 1) * 127).astype(np.int8)
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez_compressed(
                file,
                header=_as_bytes(_Header(FORMAT_VERSION, self.lang, self.models)),
                words=_as_bytes(self.words),
                levels=levels,
                lengths=np.linalg.norm(self.vectors, axis=1),
            )

    def _mean_of_pieces(self, text: str) -> Floats:
        rows = rows_for(text, self.row_of)
        if len(rows) == 1:
            return self.vectors[rows[0], :]
        vector: Floats = self.vectors[rows].mean(axis=0) if rows else np.zeros(self.dim, dtype=np.float32)
        vector.flags.writeable = False
        return vector


class _Header(msgspec.Struct):
    version: int
    lang: str | None = None
    models: tuple[str, ...] = ()


def read_table(path: Path) -> VectorTable:
    """The table that `VectorTable.save` wrote."""
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as arrays:
            header = msgspec.json.decode(arrays["header"].tobytes(), type=_Header)
            if not (cause := format_fault(header.version, FORMAT_VERSION)):
                words = msgspec.json.decode(arrays["words"].tobytes(), type=tuple[str, ...])
                vectors = unit_rows(arrays["levels"].astype(np.float32))
                vectors *= arrays["lengths"][:, None]
                return VectorTable(words, vectors, lang=header.lang, models=header.models)
    except (BadZipFile, zlib.error, EOFError, KeyError, IndexError, ValueError, msgspec.DecodeError):
        raise DwenvError(f"{path}: damaged, or not a vector table that dwenv saved") from None
    raise DwenvError(f"{path}: {cause}")


def unit_rows(vectors: Floats) -> Floats:
    """The rows scaled to unit length. Zero rows stay zero."""
    lengths = np.sqrt(np.einsum("...j,...j->...", vectors, vectors))
    lengths[lengths == 0] = 1
    scaled: Floats = vectors / lengths[..., None]
    return scaled


def _as_bytes(value: object) -> NDArray[np.uint8]:
    return np.frombuffer(msgspec.json.encode(value), dtype=np.uint8)


def _restore(words: tuple[str, ...], vectors: Floats, lang: str | None, models: tuple[str, ...]) -> VectorTable:
    return VectorTable(words, vectors, lang=lang, models=models)
