"""A connection to the Neo4j that holds a dataset, local or the user's own."""

import os
import threading
from asyncio import CancelledError
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import neo4j
from neo4j.exceptions import AuthError, ConfigurationError, Neo4jError, ServiceUnavailable

from mesograph.schema.errors import MesographError
from mesograph.schema.graph import FORMAT
from mesograph.schema.progress import stage
from mesograph.server.errors import ConnectionLostError, explained
from mesograph.server.folder import Folder
from mesograph.server.store import USER, Store

T = TypeVar("T")

_STATE = """
CALL () { MATCH (n:Neuron) RETURN count(n) AS neurons }
CALL () { MATCH ()-[s:Synapse]->() RETURN count(s) AS synapses }
CALL db.info() YIELD id
OPTIONAL MATCH (h:Mesograph)
RETURN id, properties(h), neurons, synapses LIMIT 1"""


@dataclass(frozen=True)
class State:
    """`version` differs after any write by anyone. `header` is the `Mesograph` node, empty where there is none."""

    version: tuple
    header: dict[str, Any]
    neurons: int
    synapses: int


class Database:
    """Connects on first use, and starts a local server whenever it finds it stopped. Threads may share it."""

    def __init__(self, address: str | Path | Store) -> None:
        self.folder: Folder | None = None
        self._uri = ""
        self._store = address if isinstance(address, Store) else None
        self._driver: neo4j.Driver | None = None
        self._connecting = threading.RLock()
        self._thread = threading.local()
        self._latest: State | None = None  # until a session shows that it is out of date
        if isinstance(address, str) and "://" in address:
            if urlsplit(address).username is not None:
                raise MesographError("Give the user and password in NEO4J_USERNAME and NEO4J_PASSWORD, not in the URI.")
            self._uri = address
        elif not isinstance(address, Store):
            self.folder = Folder(Path(address))
        self.address = str(self.folder.path if self.folder else address)

    def __reduce__(self) -> tuple:
        return Database, (self.address,)

    def local(self, action: str) -> Folder:
        """The folder, for an action that the user's own server does not allow."""
        if self.folder is None:
            raise MesographError(f"{action} works on a local database folder only, not on {self.address}.")
        return self.folder

    @property
    def exists(self) -> bool:
        return self.folder is None or self.folder.current is not None

    @property
    def driver(self) -> neo4j.Driver:
        with self._connecting:
            if self.folder and self._store and not (self._store == self.folder.current and self._store.busy):
                self.close()
            if self._driver is None:
                self._store = self.folder.start() if self.folder else self._store
                self._driver = self._store.driver() if self._store else self._connect()
            return self._driver

    def close(self) -> None:
        """Drop the connection. A local server stays warm."""
        with self._connecting:
            if self._driver:
                self._driver.close()
            self._driver = None

    @contextmanager
    def session(self, write: bool = False, **options: Any) -> Iterator[neo4j.Session]:
        """A session whose query Ctrl-C ends, on the server too."""
        settings: dict[str, Any] = {
            "database": self.name,
            "default_access_mode": neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS,
            "notifications_min_severity": "OFF",
        }
        if write:
            self._latest = None
        with explained(), self.driver.session(**settings | options) as session:
            try:
                yield session
            except KeyboardInterrupt:
                # Closing would wait for the query. Told that it was cancelled, the driver drops the connection.
                session.__exit__(CancelledError, None, None)
                raise
            except Neo4jError as error:
                if write and self._store and not str(error.code).startswith("Neo.ClientError.Statement"):
                    self._store.blame_disk("Neo4j could not write", str(error))
                if self._store and self._store.stop_if_failed(error):
                    raise ServiceUnavailable("it had failed, and was stopped") from error
                raise

    @property
    def name(self) -> str | None:
        """Which of the server's databases to use; None for its default."""
        return os.environ.get("NEO4J_DATABASE") if self._uri else "neo4j"

    def reading(self, work: Callable[[neo4j.Session], T], **options: Any) -> T:
        """Run `work` in a read session, and once more if the server went away under it."""

        def attempt() -> T:
            with self.session(**options) as session:
                answer, latest = work(session), self._latest
                if latest and latest.version[:2] != self._mark(session):
                    self._latest = None
            self._thread.has_read = True
            return answer

        try:
            return attempt()
        except ConnectionLostError:
            self.close()
        return attempt()

    def read(self, query: str, /, **parameters: Any) -> list[dict[str, Any]]:
        """The rows of a query. Rows are slow to build: return many values as lists."""
        return self.reading(lambda session: [dict(record.items()) for record in session.run(query, parameters)])

    def write(self, query: str, /, **parameters: Any) -> list[dict[str, Any]]:
        """Run one statement that commits by itself."""
        with self.session(write=True) as session:
            return [dict(record.items()) for record in session.run(query, parameters)]

    @contextmanager
    def transaction(self) -> Iterator[neo4j.Transaction]:
        """A write transaction, committed if the block succeeds."""
        with self.session(write=True) as session:
            transaction = session.begin_transaction()
            yield transaction
            transaction.commit()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keep mesograph's other writers out, in this process and in others. It may be nested."""
        if self.folder:
            with self.folder.writing():
                yield
        elif self._store or getattr(self._thread, "writing", False):
            yield
        else:
            with self._remote_lock():
                yield

    def state(self, complete: bool = True) -> State:
        """Check that the dataset can be read, and say which version of it is there."""

        def look(session: neo4j.Session) -> State:
            identity, header, *counts = session.run(_STATE).single(strict=True)
            return State((*self._mark(session), identity), header or {}, *counts)

        state = self.reading(look)
        if state.header.get("format", FORMAT) > FORMAT:
            raise MesographError(
                f"{self.address} has format {state.header['format']}, and this mesograph reads format {FORMAT}. "
                "Upgrade mesograph to open it."
            )
        if complete and state.header.get("loading"):
            raise MesographError(f"A load into {self.address} has not finished. Wait for it, or run it again.")
        self._latest = state if self.folder and not state.header.get("loading") else None
        return state

    def with_state(self, work: Callable[[State], T]) -> T:
        """`work(self.state())`, mostly without the round trip. The work may run twice, so it should be brief.

        It is first given the last state that was taken. Every read ends with a bookmark, and if those of its own reads
        are all that state's, then nobody has written since.
        """
        if state := self._latest:
            self._thread.has_read = False
            with suppress(MesographError):
                answer = work(state)
                if not self._thread.has_read:
                    self.read("RETURN 1")
                if self._latest is state:
                    return answer
        return work(self.state())

    def _mark(self, session: neo4j.Session) -> tuple:
        """What changes with every write.

        Bookmarks repeat across imports, and a restore rewinds them, but a local store then has a new name. On the
        user's own server it also takes the database's id to tell.
        """
        return self._store, session.last_bookmarks().raw_values

    def _connect(self) -> neo4j.Driver:
        password = os.environ.get("NEO4J_PASSWORD")
        auth = (os.environ.get("NEO4J_USERNAME", USER), password) if password else None
        try:
            driver = neo4j.GraphDatabase.driver(self._uri, auth=auth, telemetry_disabled=True)
            driver.verify_connectivity()
        except AuthError as error:
            raise MesographError(f"{self._uri} refused the login. Set NEO4J_PASSWORD (and NEO4J_USERNAME).") from error
        except (ConfigurationError, ServiceUnavailable, ValueError) as error:
            raise MesographError(f"Cannot reach Neo4j at {self._uri}: {str(error).splitlines()[0]}") from error
        return driver

    @contextmanager
    def _remote_lock(self) -> Iterator[None]:
        # An uncommitted node under a uniqueness constraint is a mutex that the server frees when its client dies.
        if not self.state(complete=False).header and self.read("MATCH (n) RETURN 1 LIMIT 1"):
            raise MesographError(f"{self._uri} holds data that mesograph did not write. Use an empty database.")
        self.write("CREATE CONSTRAINT MesographLock IF NOT EXISTS FOR (l:MesographLock) REQUIRE l.id IS UNIQUE")
        with self.session(write=True) as session:
            with stage("Waiting for another writer"):
                session.begin_transaction().run("MERGE (:MesographLock {id: 0})").consume()
            self._thread.writing = True
            try:
                yield
            finally:
                self._thread.writing = False
