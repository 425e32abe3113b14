"""Noting whose code loads the data that is reserved for the benchmark, so that it can mark such an entrant."""

import re
import sys
import threading
import traceback
from collections.abc import Iterator
from functools import cache
from types import FrameType
from typing import Any

_RESERVED_FILE = re.compile(
    r"ratings[/\\]reserved[/\\]|[/\\](en|zh)-(judge|stranger)\.npz$|[/\\]weights[/\\].*reserved"
)
# The classes, as `module:Class`, and the modules outside dwenv that have asked for reserved data.
users_of_reserved_data: set[str] = set()


def note_reserved_use() -> None:
    """Note whose code led to this call: a method counts for its object's class, and other code for its module.

    What dwenv's evaluation loads for its own use is not charged to the script that called it.
    """
    for frame in _callers():
        if (module := frame.f_globals.get("__name__", "")).startswith(("dwenv.evaluation", "dwenv.cli")):
            return
        user = class_name(type(frame.f_locals["self"])) if "self" in frame.f_locals else module
        if not user.startswith("dwenv."):
            users_of_reserved_data.add(user)


def _callers() -> Iterator[FrameType]:
    """From the inside out. A thread of a pool has no caller of its own, so the main thread's callers follow."""
    for thread in dict.fromkeys([threading.get_ident(), threading.main_thread().ident]):
        yield from (frame for frame, _ in traceback.walk_stack(sys._current_frames()[thread or 0]))


@cache
def watch_reserved_files() -> None:
    """From now on, opening such a file counts too, by whatever means."""

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _RESERVED_FILE.search(str(arguments[0])):
            note_reserved_use()

    sys.addaudithook(on_event)


def class_name(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"
