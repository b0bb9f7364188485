"""One Neo4j home folder, and the one process that may work in it."""

import fcntl
import secrets
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import neo4j
import psutil

from mesograph.schema.errors import MesographError
from mesograph.schema.progress import stage
from mesograph.server import java

USER = "neo4j"
STOP_SECONDS = 120


@dataclass(frozen=True)
class Store:
    """A Neo4j home. Whatever runs in it inherits a lock on `busy.lock`, which the system frees however it dies."""

    home: Path

    @property
    def password(self) -> str:
        return (self.home / "password").read_text()

    @property
    def uri(self) -> str:
        return f"bolt://127.0.0.1:{(self.home / 'port').read_text()}"

    @property
    def busy(self) -> bool:
        """Whether a server or the admin tool is running here."""
        try:
            with (self.home / "busy.lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def driver(self) -> neo4j.Driver:
        return neo4j.GraphDatabase.driver(self.uri, auth=(USER, self.password), telemetry_disabled=True)

    def create(self, password: str | None = None) -> None:
        """Make the home, readable by its owner alone, with `password` or a random one."""
        self.home.mkdir(mode=0o700)
        secret = self.home / "password"
        secret.touch(mode=0o600)
        secret.write_text(password or secrets.token_hex(24))
        java.configure(self.home, _free_port(0))
        java.set_initial_password(self.home, USER, self.password)

    def admin(self, *arguments: str, brief: bool = True) -> None:
        """Run the admin tool, which needs the server to be stopped."""
        with self._occupy() as lock, self._spawn(java.command(java.ADMIN, *arguments, brief=brief), lock) as process:
            (self.home / "pid").write_text(str(process.pid))
            try:
                while process.poll() is None:
                    java.calm_flusher(process.pid)
                    time.sleep(0.1)
            finally:
                process.kill()
        if process.returncode:
            raise self._failure(f"Neo4j's `{' '.join(arguments[:2])}` failed")

    def start(self) -> None:
        """Return once the server answers, having started it if need be. The caller keeps other starters out."""
        with stage("Starting Neo4j"):
            while self.busy:
                if self._answers():
                    return
                self._process()
                time.sleep(0.1)
            for attempts_left in (2, 1, 0):
                self._launch()
                while self.busy:
                    if self._answers():
                        return
                    time.sleep(0.1)
                # Another program can take the port in the seconds before the server binds it.
                if not attempts_left or "already in use" not in self._log():
                    raise self._failure("Neo4j did not start")

    def stop(self, patience: float = STOP_SECONDS) -> None:
        """Stop whatever runs here: cleanly within `patience` seconds, then by force."""
        deadline = time.monotonic() + patience
        while self.busy:
            if process := self._process():
                with suppress(psutil.Error):
                    process.terminate() if time.monotonic() < deadline else process.kill()
            time.sleep(0.1)

    def stop_if_failed(self, error: neo4j.exceptions.Neo4jError) -> bool:
        """Stop the server if the error shows that its database has failed, as after a full disk: it would stay so."""
        failed = isinstance(error, neo4j.exceptions.DatabaseUnavailable) or "needs to be restarted" in str(error)
        if failed:
            self.stop(patience=10)
        return failed

    def delete(self) -> None:
        self.stop(patience=0)
        shutil.rmtree(self.home, ignore_errors=True)

    def _process(self) -> psutil.Process | None:
        """What keeps the store busy, unless it has just begun or ended. Raises if that is on another machine."""
        with suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int((self.home / "pid").read_text()))
            if Path(process.cwd()) == self.home:
                return process
        with suppress(FileNotFoundError):
            if (host := (self.home / "busy.lock").read_text()) not in ("", socket.gethostname()):
                raise MesographError(
                    f"{self.home.parent} is in use on the machine {host}. Work there, or run `db stop` there first."
                )
        return None

    def _launch(self) -> None:
        # The last port is kept if it is free, so that a saved connection in another client goes on working.
        last = self.home / "port"
        port = _free_port(int(last.read_text() or 0) if last.exists() else 0)
        last.write_text(str(port))
        java.configure(self.home, port)
        server = java.command(
            java.SERVER, "--console-mode", f"--home-dir={self.home}", f"--config-dir={self.home}/conf"
        )
        package_parent = str(Path(__file__).parents[2])
        watch = (
            f"import sys; sys.path.insert(0, {package_parent!r}); from mesograph.server.watchdog import main; main()"
        )
        with self._occupy() as lock:
            watchdog = self._spawn([sys.executable, "-c", watch, str(lock), *server], lock)
        threading.Thread(target=watchdog.wait, daemon=True).start()

    def _answers(self) -> bool:
        try:
            with self.driver() as driver, driver.session(database="neo4j") as session:
                session.run("CALL db.ping()").consume()
        except neo4j.exceptions.Neo4jError as error:
            if not self.stop_if_failed(error):
                raise
            return False
        except (neo4j.exceptions.DriverError, OSError):
            return False
        return True

    @contextmanager
    def _occupy(self) -> Iterator[int]:
        with (self.home / "busy.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            lock.truncate(0)
            print(socket.gethostname(), end="", file=lock, flush=True)
            yield lock.fileno()

    def _spawn(self, command: list[str], lock: int) -> subprocess.Popen:
        with (self.home / "console.log").open("w") as log:
            return subprocess.Popen(
                command,
                cwd=self.home,
                env=java.environment(self.home),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock],
                start_new_session=True,
            )

    def _log(self) -> str:
        return (self.home / "console.log").read_text(errors="replace")

    def blame_disk(self, what: str, evidence: str) -> None:
        """Raise if a failure is owed to a full disk, which Neo4j reports in many ways."""
        if shutil.disk_usage(self.home).free < 50e6 or "No space left" in evidence:
            raise MesographError(f"{what}: the disk that holds {self.home.parent} is full. Free some space.")

    def _failure(self, what: str) -> MesographError:
        self.blame_disk(what, self._log())
        lines = [line for line in self._log().splitlines() if line.strip() and not line.startswith("\t")]
        return MesographError("\n".join([f"{what}. Its last words:", *(line[:300] for line in lines[-6:])]))


def _free_port(wanted: int) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", wanted))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
