"""Progress on one line of standard error, for work that lasts long enough to need it."""

import shutil
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")

QUIET_SECONDS = 1.0
TICK_SECONDS = 0.2
LOG_SECONDS = 10.0
"""A log file keeps every refresh, so it gets few."""


@dataclass(eq=False)
class _Work:
    """`done` is None where there are no steps to count. Work that is `vague` is named only if nothing else is."""

    description: str
    done: int | None = None
    total: int | None = None
    vague: bool = False
    began: float = field(default_factory=time.monotonic)

    @property
    def patience(self) -> float:
        return 1.8 * QUIET_SECONDS if self.vague else QUIET_SECONDS


class _Line:
    """Names the work in hand, outermost first, and times the innermost."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.running: list[_Work] = []
        self.shown: _Work | None = None
        self.ticking, self.hushed = False, 0
        self.drawn, self.width = 0.0, 0

    def begin(self, work: _Work) -> None:
        with self.lock:
            self.running.append(work)
            if work.done is None and not self.ticking:
                self.ticking = True
                threading.Thread(target=self._tick, name="progress", daemon=True).start()

    def end(self, work: _Work) -> None:
        with self.lock:
            self.running.remove(work)
            if work is self.shown:
                self.clear()

    def clear(self) -> None:
        if self.shown:
            self._write("")
        self.shown = None

    def draw(self, since: float) -> None:
        """Show work that began at `since` or later. Earlier work may be a loop that somebody left half done."""
        now = time.monotonic()
        with self.lock:
            old = [work for work in self.running if since <= work.began <= now - work.patience]
            if self.hushed or not old or now - self.drawn < (TICK_SECONDS if _watched() else LOG_SECONDS):
                return
            *outer, self.shown = [work for work in old if not work.vague] or old[:1]
            self.drawn = now
            self._write(_text(outer, self.shown, now))

    def clocked_since(self) -> float | None:
        """When the outermost stage began, if there is one."""
        return next((work.began for work in self.running if work.done is None), None)

    def _tick(self) -> None:
        while True:
            time.sleep(TICK_SECONDS)
            with self.lock:
                if (since := self.clocked_since()) is None:
                    self.ticking = False
                    return
                self.draw(since)

    def _write(self, text: str) -> None:
        # The cursor goes back to the start, so that a warning overwrites the line rather than following it.
        text = text[: shutil.get_terminal_size().columns - 1]
        print(f"\r{text.ljust(self.width)}", end="\r", file=sys.stderr, flush=True)
        self.width = len(text)


def _watched() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules


def _text(outer: list[_Work], inner: _Work, now: float) -> str:
    from tqdm import tqdm

    counted = [f"{work.description} {work.done}/{work.total}" for work in outer if (work.total or 0) > 1]
    description, elapsed = ", ".join([*counted, inner.description]), now - inner.began
    form = "{desc} {n_fmt}/{total_fmt} [{elapsed}<{remaining}]" if inner.done and inner.total else "{desc} [{elapsed}]"
    return tqdm.format_meter(inner.done or 0, inner.total, elapsed, prefix=description, bar_format=form)


_line = _Line()


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, and show how many are done."""
    work = _Work(description, 0, len(items) if total is None and isinstance(items, Sized) else total)
    _line.begin(work)
    try:
        for work.done, item in enumerate(items):
            if time.monotonic() - work.began > QUIET_SECONDS:
                _line.draw(min(work.began, _line.clocked_since() or work.began))
            yield item
    finally:
        _line.end(work)


@contextmanager
def stage(description: str, vague: bool = False) -> Iterator[None]:
    """Show a running clock during work that has no steps to count. A `vague` one gives way to any other work."""
    _line.begin(work := _Work(description, vague=vague))
    try:
        yield
    finally:
        _line.end(work)


@contextmanager
def quiet() -> Iterator[None]:
    """Show no progress, while printing or while waiting for the user."""
    with _line.lock:
        _line.hushed += 1
        _line.clear()
    try:
        yield
    finally:
        with _line.lock:
            _line.hushed -= 1
