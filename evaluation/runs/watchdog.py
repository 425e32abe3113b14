"""Saying which agent a run is waiting for, once it has waited long."""

import logging
import threading
import time
from typing import Self

from dwenv.files.text import printable

FIRST_NOTICE_SECONDS = 15.0


class Watchdog:
    """A notice comes at each doubling of the wait."""

    def __init__(self) -> None:
        self._stopped = threading.Event()
        self.awaiting("")

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()

    def awaiting(self, what: str) -> None:
        self._since, self._due, self._what = time.monotonic(), FIRST_NOTICE_SECONDS, what

    def _watch(self) -> None:
        while not self._stopped.wait(FIRST_NOTICE_SECONDS / 15):
            if self._what and time.monotonic() - self._since >= self._due:
                logging.getLogger("dwenv").warning("dwenv: waiting %.0f s for %s", self._due, printable(self._what))
                self._due *= 2
