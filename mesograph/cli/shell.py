"""The interactive Cypher shell."""

import re
import time

import pandas as pd

from mesograph.cli.printing import as_text
from mesograph.dataset import Dataset
from mesograph.queries.adhoc import vocabulary
from mesograph.schema.errors import MesographError

KEYWORDS = "MATCH OPTIONAL WHERE RETURN WITH UNWIND ORDER LIMIT DISTINCT CALL YIELD EXPLAIN PROFILE collect count"
_LEAVE = {"exit", "quit", ":exit", ":quit"}


def shell(dataset: Dataset, write: bool) -> None:
    """Read and run queries until Ctrl-D."""
    import platformdirs
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.filters import Condition
    from prompt_toolkit.history import FileHistory

    history = platformdirs.user_state_path("mesograph", ensure_exists=True) / "cypher-history"
    history.touch(mode=0o600)
    words = vocabulary(dataset.db) + KEYWORDS.split()
    session: PromptSession[str] = PromptSession(
        "cypher> ",
        prompt_continuation="   ...> ",
        history=FileHistory(history),
        completer=WordCompleter(lambda: words, ignore_case=True, pattern=re.compile(r"\w+")),
        complete_while_typing=False,
        multiline=Condition(lambda: not _finished(session.default_buffer.text)),
    )
    mode = "Queries may write." if write else "Read-only; start with --write to edit."
    print(f"End a query with ; or an empty line. Tab completes, Ctrl-C cancels, Ctrl-D leaves. {mode}")
    while True:
        try:
            query = session.prompt().strip().rstrip(";")
            if query.lower() in _LEAVE:
                return
            if query:
                _run(dataset, query, write)
                words = vocabulary(dataset.db) + KEYWORDS.split()
        except KeyboardInterrupt:
            print("Cancelled.")
        except EOFError:
            return
        except MesographError as error:
            print(error)


def describe_changes(table: pd.DataFrame) -> str:
    """What the query behind a table changed, in words."""
    changes = table.attrs.get("changes", {})
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in changes.items())


def _finished(text: str) -> bool:
    return text.rstrip().endswith(";") or text.endswith("\n") or text.strip().lower() in {"", *_LEAVE}


def _run(dataset: Dataset, query: str, write: bool) -> None:
    started = time.perf_counter()
    table = dataset.cypher(query, write=write)
    footer = f"{len(table):,} row{'s' * (len(table) != 1)} in {(time.perf_counter() - started) * 1000:,.0f} ms"
    print("\n".join(filter(None, [as_text(table), describe_changes(table), footer])))
