"""Run a command as somebody at a terminal would, and note what they would see."""

import os
import pty
import select
import signal
import subprocess
import sys
import termios
import time
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import psutil


@dataclass
class Run:
    """`silence` is the longest time with no sign of life, and `stopping` the time from Ctrl-C to the end."""

    status: int
    seconds: float
    cpu: float
    gigabytes: float
    silence: float
    stopping: float | None
    messages: str


def watch(arguments: list[str], interrupt: float | None = None) -> Run:
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    moments, shown, pressed = [time.perf_counter()], b"", None
    command = [sys.executable, "-m", "mesograph", *arguments]
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=terminal, stderr=terminal, process_group=0)
    process, held = psutil.Process(child.pid), 0
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        with suppress(psutil.Error):
            held = max(held, process.memory_info().rss)
        if select.select([screen], [], [], 0.01)[0]:
            shown += os.read(screen, 1 << 16)
            moments.append(time.perf_counter())
        if interrupt and not pressed and time.perf_counter() > moments[0] + interrupt:
            os.killpg(child.pid, signal.SIGINT)
            pressed = time.perf_counter()
    moments.append(end := time.perf_counter())
    os.set_blocking(screen, False)
    with suppress(BlockingIOError):
        shown += os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    child.returncode, usage = os.waitstatus_to_exitcode(ended[1]), ended[2]
    return Run(
        child.returncode,
        end - moments[0],
        usage.ru_utime + usage.ru_stime,
        held / 1e9,
        float(np.diff(moments).max()),
        pressed and end - pressed,
        shown.decode(errors="replace"),
    )
