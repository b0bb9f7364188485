"""Numba kernels that use kernels or constants from other files."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba


def kernel(**options: Any) -> Callable[[Callable], Any]:
    """`njit(cache=True)` with a cache that follows every file of kernels in the function's folder.

    Numba caches a kernel with copies of those it calls, but watches only the kernel's own file. After an upgrade it
    would go on running the old copies. It names the cache after the function, so the name is given a fingerprint.
    """

    def compiled(function: Callable) -> Any:
        function.__qualname__ += "_" + _fingerprint(Path(function.__code__.co_filename).parent)
        return numba.njit(cache=True, **options)(function)

    return compiled


@cache
def _fingerprint(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(b"".join(code for code in sources if b"njit(" in code or b"@kernel(" in code)).hexdigest()[:8]
