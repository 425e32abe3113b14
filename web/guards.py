"""What the server refuses: too much, too often, or from another site's page."""

from collections.abc import Sequence

from limits import RateLimitItem, parse
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.requests import Request

MAX_BODY_BYTES = 16 * 1024
MAX_OPEN_GAMES = 1000
SEAT_REQUESTS = parse("600/minute")
# By address, which a whole classroom may share.
OTHER_REQUESTS = parse("6000/minute")
ARRIVALS = parse("600/hour")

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
        self._limiter = FixedWindowRateLimiter(MemoryStorage())

    def count(self, limit: RateLimitItem, who: str) -> None:
        if not self._limiter.hit(limit, who):
            raise Refusal(429, "too_often")

    def count_address(self, limit: RateLimitItem, request: Request) -> None:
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
