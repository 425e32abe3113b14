"""Reading users' text files, and writing ours so that a kill leaves none half done."""

import codecs
import mmap
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dwenv.errors import DwenvError, InterruptedRunError

PathLike = str | os.PathLike[str]
MEGABYTE = 2**20
HEAD_BYTES = 512
_SIGNATURES = {
    rb"PK\x03\x04": "a zip archive, or a format built on one such as .xlsx or .pt; unpack it, or save it as text",
    rb"BZh[1-9]1AY": "compressed with bzip2; unpack it first",
    rb"\xfd7zXZ": "compressed with xz; unpack it first",
    rb"\x1f\x8b": "compressed with gzip; unpack it first",
    rb".{257}ustar": "a tar archive; unpack it first",
    rb"\x80[\x02-\x05]": "a pickle, which dwenv never opens, since one can run code; save its content as text",
    rb"\x93NUMPY": "a NumPy array, which holds no words",
}
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}
_EMOJI_JOINER = "\u200d"


def read_text(path: PathLike, *, max_megabytes: int, encoding: str = "utf-8", flag: str | None = "--encoding") -> str:
    """The file's text, without a byte order mark. `flag` is how the user can name another encoding, if they can."""
    path = Path(path)
    try:
        codecs.lookup(encoding)
        if path.stat().st_size > max_megabytes * MEGABYTE:
            raise DwenvError(f"{path}: larger than the limit of {max_megabytes} MB")
        text = path.read_text(encoding).removeprefix("\ufeff")
    except OSError as error:
        raise DwenvError(f"{path}: {error.strerror}") from None
    except LookupError:
        raise DwenvError(f"unknown encoding {encoding!r}") from None
    except UnicodeError as error:
        refuse_if_packed(path)
        line = error.object.count(b"\n", 0, error.start) + 1 if isinstance(error, UnicodeDecodeError) else 1
        remedy = f"pass {flag} with the file's encoding, such as gb18030 or utf-16" if flag else "save it as UTF-8"
        raise DwenvError(f"{path}, line {line}: not {encoding} text; {remedy}") from None
    if "\0" in text[:HEAD_BYTES]:
        refuse_if_packed(path)
    return text


def refuse_if_packed(path: Path, head: bytes | None = None) -> None:
    """For a file that could not be read as text: name what it is instead, if its first bytes tell."""
    if head is None:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    for signature, kind in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            raise DwenvError(f"{path}: is {kind}") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `path` only if the block ends well."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def appending_lines(path: Path) -> Iterator[Callable[[bytes], None]]:
    """Gives a function that adds whole lines to the file. A last line that a kill cut short is dropped first."""
    with path.open("ab+", buffering=0) as file:
        if file.tell():
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as saved:
                whole_lines = saved.rfind(b"\n") + 1
            file.truncate(whole_lines)

        def append(lines: bytes) -> None:
            try:
                while lines:
                    lines = lines[file.write(lines) :]
            except OSError as error:
                raise InterruptedRunError(f"{path}: {error.strerror}; the work so far is kept") from None

        yield append


def printable(text: str) -> str:
    """The text with control characters written out, so that a terminal shows them and does not obey them."""
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in _UNPRINTABLE and char != _EMOJI_JOINER else char
        for char in text
    )
