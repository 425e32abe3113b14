"""The routes, and the server that answers them."""

import asyncio
import socket
import sqlite3
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import TypeVar

import msgspec
import uvicorn
from msgspec import Struct
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from threadpoolctl import threadpool_limits

from dwenv.evaluation.html.pages import SHARED_SCRIPTS, SHARED_STYLES, asset
from dwenv.rules.sets import Role
from dwenv.rules.views import EncoderView
from dwenv.web import guards
from dwenv.web.guards import Guard, Refusal
from dwenv.web.lobby import Choice, Claim, Lobby, SeatChange
from dwenv.web.open_games import OpenGame, OpenGames
from dwenv.web.replies import clue_faults, describe_seat
from dwenv.web.studies.enrolment import Arrival, Enrolment

Body = TypeVar("Body")
Handler = Callable[[Request], Awaitable[object]]
_OWN_SCRIPTS = [f"{name}.js" for name in "words calls rules moves friends result table lobby study start".split()]
# Short enough for a proxy's patience.
_LONG_POLL_SECONDS = 25


class _Move(Struct, forbid_unknown_fields=True):
    """The round and the role name the move, so that it counts once however often it is sent."""

    round: int
    role: Role
    move: list[str | int]


class _Clues(Struct, forbid_unknown_fields=True):
    clues: list[str]


class _Routes:
    def __init__(self, games: OpenGames, entry: Lobby | Enrolment, guard: Guard) -> None:
        self._games, self._entry, self._guard = games, entry, guard

    def all(self) -> list[Route]:
        entry, games = self._entry, self._games
        posts: dict[str, Handler] = {"move": self._move, "check": self._check}
        if isinstance(entry, Lobby):

            async def start(request: Request) -> object:
                choice = await self._visitor_request(request, Choice)
                self._guard.count_address(guards.ARRIVALS, request)
                return {"token": entry.start(games, choice)}

            async def join(request: Request) -> object:
                return {"token": entry.join(games, await self._visitor_request(request, Claim))}

            async def change_seat(request: Request) -> object:
                open_game, seat, change = await self._seat_request(request, SeatChange)
                entry.change_seat(games, open_game, seat, change)
                return self._describe(open_game, seat)

            posts |= {"games": start, "join": join, "seats": change_seat}
        else:

            async def arrive(request: Request) -> object:
                arrival = await self._visitor_request(request, Arrival)
                return entry.arrive(games, arrival, lambda: self._guard.count_address(guards.ARRIVALS, request))

            posts["study"] = arrive
        return [
            self._file("/", "text/html", _page("index.html")),
            self._file("/play.css", "text/css", *map(asset, SHARED_STYLES), _page("play.css")),
            self._file("/play.js", "text/javascript", *map(asset, SHARED_SCRIPTS), *map(_page, _OWN_SCRIPTS)),
            self._file("/api/site", "application/json", msgspec.json.encode(entry.describe()).decode()),
            Route("/api/seat", _answering(self._seat)),
            *(Route(f"/api/{name}", _answering(handler), methods=["POST"]) for name, handler in posts.items()),
        ]

    def _file(self, path: str, kind: str, *parts: str) -> Route:
        content = "\n".join(parts).encode()

        async def send(request: Request) -> Response:
            self._guard.count_address(guards.OTHER_REQUESTS, request)
            return Response(content, media_type=kind, headers=guards.HEADERS)

        return Route(path, _answering(send))

    async def _seat(self, request: Request) -> object:
        """With `after`, it waits until the game has gone beyond that many changes."""
        open_game, seat = self._authenticate(request)
        if request.query_params.get("after") == str(open_game.game.seating.changes):
            await self._games.wait_for_change(open_game, _LONG_POLL_SECONDS)
            # Meanwhile the host may have given the seat away.
            open_game, seat = self._authenticate(request)
        return self._describe(open_game, seat)

    async def _move(self, request: Request) -> object:
        open_game, seat, move = await self._seat_request(request, _Move)
        if not open_game.game.has_answered(seat, move.round, move.role, move.move):
            with self._games.changing(open_game) as game:
                game.answer(seat, move.round, move.role, move.move)
        return self._describe(open_game, seat)

    async def _check(self, request: Request) -> object:
        open_game, seat, draft = await self._seat_request(request, _Clues)
        if not isinstance(view := open_game.game.table.view(seat), EncoderView):
            raise Refusal(409, "not_your_move")
        return {"faults": clue_faults(view, draft.clues)}

    def _describe(self, open_game: OpenGame, seat: str) -> object:
        open_game.unsaved |= open_game.game.note_asked(seat)
        if open_game.unsaved:
            self._games.save(open_game)
        return describe_seat(open_game, seat)

    def _authenticate(self, request: Request) -> tuple[OpenGame, str]:
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if not (found := self._games.find(token, "token")):
            self._guard.count_address(guards.OTHER_REQUESTS, request)
            raise Refusal(404, "no_seat")
        self._guard.count(guards.SEAT_REQUESTS, token)
        return found

    async def _seat_request(self, request: Request, shape: type[Body]) -> tuple[OpenGame, str, Body]:
        # The body first: it may be slow to come, and meanwhile the game could leave memory.
        await request.body()
        return *self._authenticate(request), await self._body(request, shape)

    async def _visitor_request(self, request: Request, shape: type[Body]) -> Body:
        self._guard.count_address(guards.OTHER_REQUESTS, request)
        return await self._body(request, shape)

    async def _body(self, request: Request, shape: type[Body]) -> Body:
        self._guard.check_sender(request)
        try:
            return msgspec.json.decode(await request.body(), type=shape)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise Refusal(400, "malformed", detail=str(error)) from None


def _page(name: str) -> str:
    return (files(__package__) / "pages" / name).read_text("utf-8")


def _answering(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            status, reply = 200, await handler(request)
        except Refusal as refusal:
            status, reply = refusal.status, refusal.reply
        except ClientDisconnect:
            status, reply = 400, {"error": "malformed"}
        except sqlite3.Error as error:
            warnings.warn(f"a request was refused, since it could not be saved: {error}", stacklevel=1)
            status, reply = 507, {"error": "unsaved"}
        if isinstance(reply, Response):
            return reply
        return Response(msgspec.json.encode(reply), status, guards.HEADERS, "application/json")

    return endpoint


def run_app(
    games: OpenGames,
    entry: Lobby | Enrolment,
    hosts: Sequence[str],
    listener: socket.socket,
    ready: Callable[[], object],
) -> None:
    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        upkeep = asyncio.create_task(games.run_upkeep())
        ready()
        yield
        upkeep.cancel()
        games.save_all()

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            games.close()
            await super().shutdown(sockets)

    app = Starlette(
        routes=_Routes(games, entry, Guard(hosts)).all(),
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)],
        lifespan=lifespan,
        max_body_size=guards.MAX_BODY_BYTES,
    )
    config = uvicorn.Config(
        app,
        # The access log would hold addresses and participants' ids.
        access_log=False,
        log_level="error",
        ws="none",
        # uvloop would not call the listener's own `accept`, which limits the connections.
        loop="asyncio",
        timeout_keep_alive=_LONG_POLL_SECONDS,
        timeout_graceful_shutdown=5,
    )
    # An agent's arithmetic leaves the other cores to the server.
    with threadpool_limits(1):
        Server(config).run([listener])
