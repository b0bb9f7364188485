"""What every part of `Dataset` stands on."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar

from mesograph.schema.progress import stage
from mesograph.server.database import Database

P = ParamSpec("P")
R = TypeVar("R")


class Handle:
    """Holds the connection."""

    def __init__(self, db: str | Path) -> None:
        self.db = Database(db)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.db.address!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Drop the connection. A local server stays warm."""
        self.db.close()


def method(function: Callable[Concatenate[Database, P], R]) -> Callable[Concatenate[Handle, P], R]:
    """A function of a database as a method, with its own signature and docstring. A long call shows a clock."""

    @wraps(function)
    def call(self: Handle, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with stage("Working", vague=True):
            return function(self.db, *args, **kwargs)

    return call
