"""Shelfwise over HTTP: a small Python client, and the terminal commands built on it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from app.client.http import Client, ClientError

__all__ = ["Client", "ClientError"]


def __getattr__(name: str) -> Any:
    # `shelfwise --help` imports this package, and should not wait for httpx.
    if name not in __all__:
        raise AttributeError(name)
    from app.client import http

    return getattr(http, name)
