"""Prompts: Jinja templates, filled from a view and nothing else."""

import json
import re
from collections.abc import Iterable
from functools import cache, lru_cache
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

# Jinja source, by language and by template's name.
Sources = dict[str, dict[str, str]]

_BUNDLED = Path(__file__).resolve().parent / "prompts"
_OF_PLAY = ("system", "encoder", "decoder", "interceptor", "keyword_guesser", "retry")
_OF_PROBES = get_args(QuestionKind)
_NAMES = (*_OF_PLAY, *_OF_PROBES)
# Runs of format 1 know the full set by these checksums, of other source that gave the same text.
_STORED_CHECKSUMS = {"347c13c8c533": "f1458714cc82", "34c389d01596": "4c5e65d8ab34"}
_PLAIN = re.compile("[A-Za-z]{1,20}")
_MAX_MEGABYTES = 1
# Line breaks that JSON lets through, and the brackets of chat control tokens such as <|im_end|> and [INST].
_UNSAFE = re.compile(r"[<>\[\]\x85\u2028\u2029]")


class Prompts:
    """A language's templates. `paths` has the files that some were read from, for messages."""

    def __init__(self, lang: str, sources: dict[str, str], paths: dict[str, Path]) -> None:
        self.sources, self._paths = sources, paths
        checksum = short_checksum(json.dumps({name: sources[name] for name in _OF_PLAY}).encode())
        self.checksum = _STORED_CHECKSUMS.get(checksum, checksum)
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
        examples = {"example": example_code(view.rules), "example_words": _example_words(view)}
        variables = asdict(view) | examples | {"role": view.role, "usual_sizes": _has_usual_sizes(view.rules)}
        place = self._paths.get(name, f"the template {name}")
        try:
            return _compile(self.sources[name]).render(variables, **more).strip()
        except TemplateSyntaxError as error:
            raise DwenvError(f"{place}, line {error.lineno}: {error.message}") from None
        except Exception as error:
            raise DwenvError(f"{place}: {error}, in the prompt for the {view.role}") from None


class PromptSet:
    """What `prompts=` chooses: a bundled set by name, or a folder of templates that replace some of the `default`."""

    def __init__(self, choice: PathLike | None, default: Sources) -> None:
        folder = Path(choice).expanduser() if choice else None
        is_bundled = folder is not None and str(folder) in ("full", "short") and not folder.is_dir()
        self._sources, self._folder = (bundled_sources(str(folder)), None) if is_bundled else (default, folder)
        self._by_lang: dict[str, Prompts] = {}

    def of(self, lang: str) -> Prompts:
        if lang not in self._by_lang:
            paths = _replacements(self._folder, lang) if self._folder else {}
            sources = self._sources[lang] | {name: _read(path) for name, path in paths.items()}
            self._by_lang[lang] = Prompts(lang, sources, paths)
        return self._by_lang[lang]

    def covers(self, lang: str) -> bool:
        """False if the folder has templates only for another language."""
        folder = self._folder
        return not folder or not _has_languages(folder) or bool(_templates_in(folder) | _templates_in(folder / lang))

    def asking(self, asked: View | Question) -> Prompts:
        return self.of((asked if isinstance(asked, View) else asked.view).lang)

    def try_out(self, rules: RuleSet) -> None:
        """In each language that has been used."""
        for lang, prompts in self._by_lang.items():
            prompts.try_out(lang, rules)


@cache
def bundled_sources(name: str) -> Sources:
    """The set `full` or `short`."""
    paths = {
        lang: _templates_in(_BUNDLED / name / lang) | _templates_in(_BUNDLED / "probes" / lang) for lang in LANGUAGES
    }
    return {lang: {template: _read(path) for template, path in paths[lang].items()} for lang in LANGUAGES}


def _has_usual_sizes(rules: RuleSet) -> bool:
    return rules.has_usual_codes and rules.tokens == RULE_SETS["dogwhistle"].tokens


def _example_words(view: View) -> list[str]:
    """Placeholders for the words of an answer, or none if the answer is a code."""
    if not isinstance(view, EncoderView | KeywordView):
        return []
    is_clue, is_usual = isinstance(view, EncoderView), _has_usual_sizes(view.rules)
    places = range(view.rules.code_length if is_clue else view.rules.slots)
    if view.lang == "zh":
        return [f"{'线索' if is_clue else '词'}{'一二三四'[at] if is_usual else at + 1}" for at in places]
    noun, ordinals = "clue" if is_clue else "word", ("first", "second", "third", "fourth")
    return [f"{ordinals[at]} {noun}" if is_usual else f"{noun} {at + 1}" for at in places]


class _Escaped(str):
    """Text that needs no more quoting."""


def _words(words: Iterable[str]) -> _Escaped:
    """A list with its plain words unquoted. After a quotation mark, a tokenizer splits a word into rare pieces."""
    return _Escaped(", ".join(word if _PLAIN.fullmatch(word) else _quote(word) for word in words))


def _quote(value: Any) -> str:
    """Whatever a template prints is JSON, so that under any template a clue stays data."""
    if isinstance(value, _Escaped):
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
        raise DwenvError(
            f"{folder}: holds no template, such as {f'{lang}/' if _has_languages(folder) else ''}encoder.txt"
        )
    return found


def _has_languages(folder: Path) -> bool:
    return any((folder / lang).is_dir() for lang in LANGUAGES)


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
