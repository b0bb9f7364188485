"""Runs the examples on a page of the manual as they are written: its shell, Python and Cypher blocks, in order.

Every database that a page names is the test's dataset, long work is turned down, and no window opens.
"""

import inspect
import io
import re
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import pytest

import mesograph
from mesograph.cli import main
from mesograph.viz import opengl
from tests.processes import ROOT

WORM_PAGES = ["model", "report", "wiring-test", "topology"]
DEMO_PAGES = ["circuits", "graph"]
OTHER_PROGRAMS = {"dask", "docker", "export", "pip", "python", "ssh"}
"""Lines that run these are passed over."""
OUTPUTS = {"--out", "--plot", "--view", "--points", "--traces", "--roles", "--persistence", "--edges", "--weights"}
CHEAPER = {
    "train": {"effort": 0.001, "filters": 2, "repeats": 0},
    "distill": {"effort": 0.001},
    "train_lattice": {"epochs": 0},
    "compare_lattices": {"seeds": 1, "epochs": 0},
    "tiger": {"dask": None},
}


def blocks(page, *languages):
    """The (language, code) of a page's fenced blocks. One with no language is shell if it calls mesograph."""
    found = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)
    found = [(language or "sh" * ("mesograph " in code), code) for language, code in found]
    return [(language, code) for language, code in found if language in (languages or ("sh", "python", "cypher"))]


@dataclass
class Reader:
    """Somebody who follows pages in the current folder. `printed` has each command's last output, by its name."""

    dataset: mesograph.Dataset
    patch: pytest.MonkeyPatch
    names: dict = field(default_factory=dict)
    printed: dict = field(default_factory=dict)

    def __post_init__(self):
        self.names |= {"mg": mesograph, "brain": self.dataset}
        self.patch.setattr(mesograph, "open", lambda *_: self.dataset)
        self.patch.setattr(opengl, "require_display", lambda: None)
        self.patch.setattr(opengl, "has_display", lambda: False)
        self.patch.setattr(opengl, "show", lambda scene: scene.html())
        for method, options in CHEAPER.items():
            self.overrule(method, **options)

    def overrule(self, method, **options):
        """Have a method of the dataset use these options, whatever a page or a command gives it."""
        call = getattr(self.dataset, method)
        signature = inspect.signature(getattr(type(self.dataset), method))

        def overruled(*arguments, **given):
            named = dict(zip(list(signature.parameters)[1:], arguments, strict=False))
            return call(**named | given | options)

        self.patch.setitem(vars(self.dataset), method, overruled)

    def follow(self, page):
        for language, code in blocks(page):
            try:
                {"sh": self.shell, "python": self.python, "cypher": self.cypher}[language](code)
            except BaseException as error:
                error.add_note(f"in {page}:\n{code}")
                raise
        return self

    def python(self, code):
        exec(code, self.names)

    def cypher(self, query):
        assert len(self.dataset.cypher(query)), "The query found nothing."

    def shell(self, code):
        for words in filter(None, (shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines())):
            if words[0] not in OTHER_PROGRAMS:
                self.command(words[words.index("mesograph") + 1 :])  # torchrun's line runs in one process

    def command(self, words):
        typed = "RETURN 1"
        if "<" in words:
            words, typed = words[:-2], Path(words[-1]).read_text()
        self.patch.setattr(sys, "stdin", io.StringIO(typed))
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            status = main(words)
        assert status == 0, f"{shlex.join(words)}\n{err.getvalue()}"
        for option, value in pairwise(words):
            assert option not in OUTPUTS or Path(value).stat().st_size
        self.printed[words[2 * (words[0] == "--db")]] = out.getvalue()
