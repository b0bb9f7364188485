"""The driver's exceptions as mesograph's own."""

from collections.abc import Iterator
from contextlib import contextmanager

from neo4j.exceptions import ClientError, DatabaseUnavailable, DriverError, Neo4jError

from mesograph.schema.errors import MesographError


class ConnectionLostError(MesographError):
    """The server went away, so the same request may succeed if it is made again."""


@contextmanager
def explained() -> Iterator[None]:
    """Raise what goes wrong with the server as a `MesographError`, whose `__cause__` is the driver's exception."""
    try:
        yield
    except (DriverError, DatabaseUnavailable) as error:
        cause = str(error).partition("\n")[0]
        raise ConnectionLostError(f"The connection to Neo4j was lost ({cause}). Try again.") from error
    except ClientError as error:
        raise MesographError(f"Neo4j refused the query: {error.message}") from error
    except Neo4jError as error:
        raise MesographError(f"Neo4j says: {error.message}") from error
