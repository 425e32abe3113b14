"""Prompts: Jinja templates, filled from a view and nothing else."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, Undefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from msgspec.structs import asdict

from dwenv.agents.interface.agent import Question, QuestionKind
from dwenv.errors import DwenvError, MoveError
from dwenv.files.formats import short_checksum
from dwenv.files.text import PathLike, read_text
from dwenv.rules.board import Board
from dwenv.rules.sets import RULE_SETS, RuleSet
from dwenv.rules.views import DecoderView, EncoderView, InterceptorView, KeywordView, View
from dwenv.rules.wording import example_code
from dwenv.words import LANGUAGES

_BUNDLED = Path(__file__).resolve().parent / "prompts"
_SETS = ("full", "short")
_OF_PLAY = ("system", "encoder", "decoder", "interceptor", "keyword_guesser", "retry")
_OF_PROBES = get_args(QuestionKind)
_NAMES = (*_OF_PLAY, *_OF_PROBES)
_PLAIN = re.compile("[A-Za-z]{1,20}")
_MAX_MEGABYTES = 1
# Line breaks that JSON lets through, and the brackets of chat control tokens such as <|im_end|> and [INST].
_UNSAFE = re.compile(r"[<>\[\]\x85\u2028\u2029]")


class Prompts:
    """A language's templates. A file in `folder`, or in its subfolder for the language, replaces the bundled one."""

    def __init__(self, lang: str, folder: Path | None = None, bundled: Path = _BUNDLED) -> None:
        self._paths = _templates_in(bundled / lang) | _templates_in(_BUNDLED / "probes" / lang)
        self._paths |= _replacements(folder, lang) if folder else {}
        self._sources = {name: _read(self._paths[name]) for name in _NAMES}
        self.checksum = short_checksum(json.dumps({name: self._sources[name] for name in _OF_PLAY}).encode())
        self.try_out(lang, RULE_SETS["dogwhistle"])

    def try_out(self, lang: str, rules: RuleSet) -> None:
        """Fill in every template, so that a mistake in one shows before anything is paid for."""
        encoder, *_, namer = views = _sample_views(lang, rules)
        for view in views:
            self.opening(view)
            self.retry(view, MoveError("malformed", ""))
        for kind in _OF_PROBES:
            self.opening(Question(kind, encoder if kind == "prediction" else namer, views[1].clues, encoder.keywords))

    def opening(self, asked: View | Question) -> tuple[str, str]:
        """The system message, and the question."""
        if isinstance(asked, View):
            return self._render("system", asked), self._render(str(asked.role), asked)
        told = {"clues": asked.clues} if asked.kind == "prediction" else {}
        told |= {"revealed": asked.revealed} if asked.kind in ("past_belief", "others_belief") else {}
        return self._render("system", asked.view), self._render(asked.kind, asked.view, **told)

    def retry(self, view: View, error: MoveError) -> str:
        return self._render("retry", view, rule=error.rule, detail=error.detail)

    def _render(self, name: str, view: View, **more: Any) -> str:
        try:
            template = _compile(self._sources[name])
            return template.render(asdict(view), role=view.role, example=example_code(view.rules), **more).strip()
        except TemplateSyntaxError as error:
            raise DwenvError(f"{self._paths[name]}, line {error.lineno}: {error.message}") from None
        except Exception as error:
            raise DwenvError(f"{self._paths[name]}: {error}, in the prompt for the {view.role}") from None


class PromptSets:
    """What `prompts=` chooses: a bundled set by name, or a folder of templates that replace the `usual` set's."""

    def __init__(self, choice: PathLike | None, usual: str) -> None:
        folder = Path(choice).expanduser() if choice else None
        # A folder comes first, since one may have had either name before the sets did.
        named = folder is not None and str(folder) in _SETS and not folder.is_dir()
        self._set, self._folder = (str(folder), None) if named else (usual, folder)
        self._read: dict[tuple[str, Path], Prompts] = {}

    def of(self, lang: str, rules: RuleSet = RULE_SETS["dogwhistle"]) -> Prompts:
        # Runs and cached replies are keyed on the first full set, so that stays, and other sizes have their own.
        full = _BUNDLED if rules.has_usual_codes and rules.tokens == 2 else _BUNDLED / "any_size"
        bundled = full if self._set == "full" else _BUNDLED / self._set
        if (lang, bundled) not in self._read:
            self._read[lang, bundled] = Prompts(lang, self._folder, bundled)
        return self._read[lang, bundled]

    def asking(self, asked: View | Question) -> Prompts:
        view = asked if isinstance(asked, View) else asked.view
        return self.of(view.lang, view.rules)

    def try_out(self, rules: RuleSet) -> None:
        """In each language that has been used."""
        for lang in {lang for lang, _ in self._read}:
            self.of(lang, rules).try_out(lang, rules)


class _Written(str):
    """Text that is already fit for a prompt."""


def _words(words: Iterable[str]) -> _Written:
    """A list with its plain words unquoted. After a quotation mark, a tokenizer splits a word into rare pieces."""
    return _Written(", ".join(word if _PLAIN.fullmatch(word) else _quote(word) for word in words))


def _quote(value: Any) -> str:
    """Whatever a template prints is JSON, so that under any template a clue stays data."""
    if isinstance(value, _Written):
        return value
    if isinstance(value, str | Undefined):
        return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(str(value), ensure_ascii=False))
    return f"[{', '.join(map(_quote, value))}]" if isinstance(value, tuple | list) else json.dumps(value)


@lru_cache(maxsize=256)
def _compile(source: str) -> Template:
    jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined, finalize=_quote, trim_blocks=True)
    jinja.filters["words"] = _words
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
        raise DwenvError(
            f"{folder}: not a folder; prompts= takes full, short, or a folder of templates, such as encoder.txt"
        )
    found = _templates_in(folder) | _templates_in(folder / lang)
    if not found:
        other = any((folder / each).is_dir() for each in LANGUAGES)
        raise DwenvError(f"{folder}: holds no template, such as {f'{lang}/' if other else ''}encoder.txt")
    return found


def _sample_views(lang: str, rules: RuleSet) -> tuple[EncoderView, DecoderView, InterceptorView, KeywordView]:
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
