"""Play and studies in a browser. It needs the `web` extra."""

from dwenv.web.serving import serve

__all__ = ["serve"]
