"""What the server refuses: too much, too often, or from another site's page."""

import time
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from starlette.requests import Request


class Rate(NamedTuple):
    amount: int
    seconds: int


MAX_BODY_BYTES = 16 * 1024
MAX_OPEN_GAMES = 1000
MAX_CONNECTIONS = 4000
SEAT_REQUESTS = Rate(600, 60)
# By address, which a whole classroom may share.
OTHER_REQUESTS = Rate(6000, 60)
ARRIVALS = Rate(600, 3600)

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Refusal(Exception):
    """`reason` is a short fixed name, which the page puts into words."""

    def __init__(self, status: int, reason: str, **details: object) -> None:
        super().__init__(reason)
        self.status, self.reply = status, {"error": reason, **details}


class Guard:
    def __init__(self, hosts: Sequence[str]) -> None:
        self._hosts = {host.lower() for host in hosts}
        # For each limit and sender, oldest first: when its period ends, and its requests so far.
        self._periods = defaultdict[Rate, OrderedDict[str, tuple[float, int]]](OrderedDict)

    def count(self, limit: Rate, who: str) -> None:
        now, periods = time.monotonic(), self._periods[limit]
        while periods and next(iter(periods.values()))[0] <= now:
            periods.popitem(last=False)
        end, used = periods.get(who, (now + limit.seconds, 0))
        periods[who] = end, used + 1
        if used >= limit.amount:
            raise Refusal(429, "too_often")

    def count_address(self, limit: Rate, request: Request) -> None:
        """An address is held in memory while it is counted, and is written nowhere."""
        self.count(limit, request.client.host if request.client else "")

    def check_sender(self, request: Request) -> None:
        """A form cannot send JSON, and another site's script may not without a consent that we never give."""
        headers = request.headers
        if "sec-fetch-site" in headers:
            ours = headers["sec-fetch-site"] == "same-origin"
        else:
            origin = headers.get("origin", "").partition("://")[2].lower()
            ours = "origin" not in headers or origin in (headers.get("host", "").lower(), *self._hosts)
        if not ours or headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise Refusal(403, "other_site")
