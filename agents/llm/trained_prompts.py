"""The prompts that a model was trained with. They are kept in its config, so every checkpoint and copy has them."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from dwenv.agents.llm.templates import PromptSet, Sources, bundled_sources
from dwenv.errors import DwenvError
from dwenv.files.formats import check_format
from dwenv.files.text import PathLike
from dwenv.words import LANGUAGES

_CONFIG_KEY = "dwenv_prompts"
_VERSION = 1


def attach_prompts(model: Any, prompts: PathLike | None = None) -> None:
    """Note in a Hugging Face model's config that it is trained with these prompts, as `positions` takes them."""
    chosen = PromptSet(prompts, bundled_sources("short"))
    templates = {lang: chosen.of(lang).sources for lang in LANGUAGES if chosen.covers(lang)}
    setattr(model.config, _CONFIG_KEY, {"version": _VERSION, "templates": templates})


def default_prompts(model: str, config: dict[str, Any] | None, warn: bool) -> Sources:
    """Those that the model was trained with, or else the full set. A served model's name may be its folder here."""
    folder = Path(model).expanduser()
    if config is None:
        with suppress(OSError, ValueError, msgspec.DecodeError):
            config = msgspec.json.decode((folder / "config.json").read_bytes(), type=dict)
    if config and isinstance(stored := config.get(_CONFIG_KEY), dict):
        check_format(folder / "config.json", stored.get("version"), _VERSION)
        try:
            templates = msgspec.convert(stored.get("templates"), Sources)
        except msgspec.ValidationError as error:
            raise DwenvError(f"{folder / 'config.json'}: damaged: {_CONFIG_KEY}: {error}") from None
        return {lang: sources | templates.get(lang, {}) for lang, sources in bundled_sources("full").items()}
    # A Trainer leaves the first file. Published models may have it too, but every Hub repository has the second.
    if config and (folder / "training_args.bin").exists() and not (folder / ".gitattributes").exists():
        if warn:
            warnings.warn(
                f"{model} was trained without attach_prompts, so it gets the short prompts that positions() gives by "
                "default; say prompts=short or prompts=full in its spec",
                stacklevel=2,
            )
        return bundled_sources("short")
    return bundled_sources("full")
