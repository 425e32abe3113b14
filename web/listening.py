"""The socket that the server listens on, kept within the process's limit on open files."""

import socket
import sys
from contextlib import suppress
from typing import Any

from dwenv.errors import DwenvError

MAX_CONNECTIONS = 4000
# Descriptors that connections may not use, so that the database and the results can always be written.
_RESERVED_FILES = 64
_USUAL_PORTS = range(8000, 8010)
_BACKLOG = 2048


class Listener(socket.socket):
    """Closes a connection that is one too many. Otherwise asyncio would log an error for each try to accept it."""

    max_connections = MAX_CONNECTIONS

    def accept(self) -> tuple[socket.socket, Any]:
        connection, address = super().accept()
        # Unix hands out the lowest free descriptor, so its number tells how many are open.
        if sys.platform != "win32" and connection.fileno() >= self.max_connections + _RESERVED_FILES // 2:
            connection.close()
            raise ConnectionAbortedError
        return connection, address


def listen(host: str, port: int | None) -> Listener:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for each in _USUAL_PORTS if port is None else [port]:
        try:
            listener = Listener(fileno=socket.create_server((host, each), family=family, backlog=_BACKLOG).detach())
        except (OSError, OverflowError, TypeError) as error:
            cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        else:
            # Else a reply's body can wait 40 ms for its headers to be acknowledged.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            listener.max_connections = _raise_file_limit(MAX_CONNECTIONS + _RESERVED_FILES) - _RESERVED_FILES
            return listener
    raise DwenvError(f"cannot listen on {host}, port {each}: {cause}; choose another --port or --host")


def _raise_file_limit(wanted: int) -> int:
    """How many of the wanted files the process may then open."""
    if sys.platform == "win32":
        return wanted
    import resource

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, hard = (wanted if limit == resource.RLIM_INFINITY else min(limit, wanted) for limit in limits)
    if soft < hard:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, limits[1]))
            return hard
    return soft
