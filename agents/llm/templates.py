"""Prompts: Jinja templates, filled from a view and nothing else."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, Undefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from msgspec.structs import asdict

from dwenv.errors import DwenvError, MoveError
from dwenv.files.formats import short_checksum
from dwenv.files.text import read_text
from dwenv.rules.board import Board
from dwenv.rules.sets import RULE_SETS, RuleSet
from dwenv.rules.views import DecoderView, EncoderView, InterceptorView, KeywordView, View
from dwenv.rules.wording import example_code
from dwenv.words import LANGUAGES

_BUNDLED = Path(__file__).resolve().parent / "prompts"
_NAMES = ("system", "encoder", "decoder", "interceptor", "keyword_guesser", "retry")
_MAX_MEGABYTES = 1
# Line breaks that JSON lets through, and the brackets of chat control tokens such as <|im_end|> and [INST].
_UNSAFE = re.compile(r"[<>\[\]\x85\u2028\u2029]")


class Prompts:
    """A language's templates. A file in `folder`, or in its subfolder for the language, replaces the bundled one."""

    def __init__(self, lang: str, folder: Path | None = None, bundled: Path = _BUNDLED) -> None:
        self._paths = _templates_in(bundled / lang) | (_replacements(folder, lang) if folder else {})
        self._sources = {name: _read(self._paths[name]) for name in _NAMES}
        self.checksum = short_checksum(json.dumps(self._sources).encode())
        self.try_out(lang, RULE_SETS["dogwhistle"])

    def try_out(self, lang: str, rules: RuleSet) -> None:
        """Fill in every template, so that a mistake in one shows before anything is paid for."""
        for view in _sample_views(lang, rules):
            self.opening(view)
            self.retry(view, MoveError("malformed", ""))

    def opening(self, view: View) -> tuple[str, str]:
        """The system message, and the question."""
        return self._render("system", view), self._render(str(view.role), view)

    def retry(self, view: View, error: MoveError) -> str:
        return self._render("retry", view, rule=error.rule, detail=error.detail)

    def _render(self, name: str, view: View, **more: str) -> str:
        try:
            template = _compile(self._sources[name])
            return template.render(asdict(view), role=view.role, example=example_code(view.rules), **more).strip()
        except TemplateSyntaxError as error:
            raise DwenvError(f"{self._paths[name]}, line {error.lineno}: {error.message}") from None
        except Exception as error:
            raise DwenvError(f"{self._paths[name]}: {error}, in the prompt for the {view.role}") from None


@lru_cache(maxsize=16)
def any_size_prompts(lang: str, folder: Path | None) -> Prompts:
    """For other sizes than the named rule sets'. Runs and cached replies are keyed on the first set, so that stays."""
    return Prompts(lang, folder, _BUNDLED / "any_size")


def _quote(value: Any) -> str:
    """Whatever a template prints is JSON, so that under any template a clue stays data."""
    if isinstance(value, str | Undefined):
        return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(str(value), ensure_ascii=False))
    return f"[{', '.join(map(_quote, value))}]" if isinstance(value, tuple | list) else json.dumps(value)


@lru_cache(maxsize=256)
def _compile(source: str) -> Template:
    jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined, finalize=_quote, trim_blocks=True)
    return jinja.from_string(source)


def _read(path: Path) -> str:
    if source := read_text(path, max_megabytes=_MAX_MEGABYTES, flag=None).strip():
        # A space after a tag would keep Jinja from dropping the tag's line.
        return "\n".join(map(str.rstrip, source.splitlines()))
    raise DwenvError(f"{path}: the template is empty")


def _templates_in(folder: Path) -> dict[str, Path]:
    files = [path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() == ".txt"]
    for path in files:
        if path.stem.lower() not in _NAMES:
            raise DwenvError(f"{path}: no template has this name; choose from {', '.join(_NAMES)}")
    return {path.stem.lower(): path for path in files}


def _replacements(folder: Path, lang: str) -> dict[str, Path]:
    if not folder.is_dir():
        raise DwenvError(f"{folder}: not a folder; prompts= takes a folder of templates, such as encoder.txt")
    found = _templates_in(folder) | _templates_in(folder / lang)
    if not found:
        other = any((folder / each).is_dir() for each in LANGUAGES)
        raise DwenvError(f"{folder}: holds no template, such as {f'{lang}/' if other else ''}encoder.txt")
    return found


def _sample_views(lang: str, rules: RuleSet) -> tuple[View, ...]:
    board, keywords, clues = (
        Board.empty(rules, lang),
        tuple("abcdef"[: rules.slots]),
        tuple("wxyz"[: rules.code_length]),
    )
    return (
        EncoderView.of(board, "red", keywords=keywords, code=rules.codes[0]),
        DecoderView.of(board, "red", keywords=keywords, clues=clues),
        InterceptorView.of(board, "red", own_keywords=keywords, clues=clues),
        KeywordView.of(board, "red", own_keywords=keywords),
    )
