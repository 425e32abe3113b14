"""word2vec text files, converted once into a form that is mapped into memory instead of read."""

import hashlib
import shutil
import zlib
from array import array
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from dwenv.agents.vectors.fallback import RowFinder
from dwenv.agents.vectors.table import VectorTable
from dwenv.agents.vectors.word2vec import read_blocks
from dwenv.files.folders import cache_folder
from dwenv.words import lang_of

_CACHE_VERSION = 1
_Scalar = TypeVar("_Scalar", bound=np.generic)


class _Summary(msgspec.Struct):
    stamp: tuple[int, ...]
    shape: tuple[int, int]
    text_bytes: int
    checksum: str


class _MappedTable(VectorTable):
    """Finds words by binary search over their sorted hashes: a dict of millions takes seconds and gigabytes."""

    def __init__(self, folder: Path, summary: _Summary, name: str) -> None:
        count = summary.shape[0]
        self._text = _mapped(folder / "words", np.uint8, summary.text_bytes)
        self._starts = _mapped(folder / "starts", np.int64, count + 1)
        self._hashes, self._hashed_rows = _mapped(folder / "index", np.uint32, 2, count)
        self.checksum = summary.checksum
        self._hold(_mapped(folder / "vectors", np.float32, *summary.shape), None, (name,))

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(self._text.tobytes().decode().split("\n")[:-1])

    @cached_property
    def row_of(self) -> RowFinder:
        return self._search_concept if self._text[:3].tobytes() == b"/c/" else self._search

    def _search_concept(self, word: str) -> int | None:
        """ConceptNet Numberbatch's keys carry their language, as in /c/en/owl."""
        row = self._search(f"/c/{lang_of([word])}/{word}")
        return self._search(word) if row is None else row

    def _search(self, word: str) -> int | None:
        line = word.encode(errors="surrogatepass") + b"\n"
        key = np.uint32(zlib.crc32(line))
        for row in self._hashed_rows[self._hashes.searchsorted(key) : self._hashes.searchsorted(key, "right")].tolist():
            if self._text[self._starts[row] : self._starts[row + 1]].tobytes() == line:
                return int(row)
        return None


def cached_word2vec(path: Path, encoding: str, stamp: tuple[int, ...]) -> VectorTable:
    """The file's table. It is converted first if the cache is missing, damaged or has another `stamp`."""
    root = cache_folder() / f"word2vec-{_CACHE_VERSION}"
    root.mkdir(parents=True, exist_ok=True)
    folder = root / hashlib.sha256(repr((str(path), encoding)).encode()).hexdigest()[:16]
    with FileLock(folder.with_suffix(".lock")):
        with suppress(OSError, ValueError, msgspec.DecodeError):
            summary = msgspec.json.decode((folder / "summary.json").read_bytes(), type=_Summary)
            if summary.stamp == stamp:
                return _MappedTable(folder, summary, path.name)
        # Removed, not overwritten: another process may still have the old files mapped.
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            return _MappedTable(folder, _convert(path, encoding, stamp, folder), path.name)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise


def _convert(path: Path, encoding: str, stamp: tuple[int, ...], folder: Path) -> _Summary:
    hashes, lengths, digest = array("I"), array("q", [0]), hashlib.sha256()
    with (folder / "words").open("wb") as words_file, (folder / "vectors").open("wb") as vectors_file:
        for words, vectors in read_blocks(path, encoding):
            lines = [f"{word}\n".encode() for word in words]
            hashes.extend(map(zlib.crc32, lines))
            lengths.extend(map(len, lines))
            for file, block in ((words_file, b"".join(lines)), (vectors_file, vectors.tobytes())):
                file.write(block)
                digest.update(block)
    starts = np.cumsum(lengths)
    starts.tofile(folder / "starts")
    order = np.argsort(hashes, kind="stable")
    np.array([np.asarray(hashes)[order], order], dtype=np.uint32).tofile(folder / "index")
    # Written last, so that a conversion that was killed is never mistaken for a complete one.
    summary = _Summary(stamp, (len(hashes), vectors.shape[1]), int(starts[-1]), digest.hexdigest()[:12])
    (folder / "summary.json").write_bytes(msgspec.json.encode(summary))
    return summary


def _mapped(path: Path, dtype: type[_Scalar], *shape: int) -> NDArray[_Scalar]:
    return np.asarray(np.memmap(path, dtype, mode="r", shape=shape))
