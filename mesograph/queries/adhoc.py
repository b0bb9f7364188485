"""The user's own Cypher."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import neo4j
import pandas as pd
from neo4j.graph import Node, Path, Relationship
from neo4j.spatial import Point
from neo4j.time import Date, DateTime, Duration, Time

from mesograph.queries.columns import frame
from mesograph.schema.errors import MesographError
from mesograph.server.database import Database

# A read transaction also lets through procedures that drop or export graphs, or that run a query of their own.
_HARMLESS_PROCEDURE = re.compile(
    r"db\.(labels|propertyKeys|relationshipTypes|info|ping|schema\.\w+|index\.(fulltext|vector)\.query\w+)"
    r"|dbms\.components|gds\.(list|version|graph\.(list|exists)|[\w.]+\.(stream|stats|estimate))"
)


@dataclass(frozen=True)
class Answer:
    """All the rows of a query, or its plan if it asked for that, and the counts of what it changed."""

    table: pd.DataFrame
    changes: dict[str, int]


def run(db: Database, query: str, parameters: dict[str, Any], write: bool) -> Answer:
    """Run a query."""
    db.state(complete=not write)
    with db.session(write, fetch_size=20_000) as session:
        if not write:
            _refuse_effects(session, query, parameters)
        result = session.run(query, parameters)
        table = frame([[_plain(value) for value in record] for record in result], result.keys())
        summary = result.consume()
    if plan := summary.profile or summary.plan:
        steps = [(step["operatorType"], step["args"].get("Details"), step.get("rows")) for step in _operators(plan)]
        table = frame(steps, ["operator", "details", "rows"])
    changes = {name: count for name, count in vars(summary.counters).items() if not name.startswith("_")}
    return Answer(table, changes)


def vocabulary(db: Database) -> list[str]:
    """The graph's labels, relationship types and property names."""
    listings = ("db.labels", "db.relationshipTypes", "db.propertyKeys")
    return sorted({word for listing in listings for row in db.read(f"CALL {listing}()") for word in row.values()})


def _refuse_effects(session: neo4j.Session, query: str, parameters: dict[str, Any]) -> None:
    bare = re.sub(r"^\s*(EXPLAIN|PROFILE)\b", "", query, flags=re.IGNORECASE)
    summary = session.run(f"EXPLAIN {bare}", parameters).consume()
    steps = list(_operators(summary.plan or {}))
    problem = None
    if summary.query_type != "r" or not steps:
        problem = "writes"
    for step in steps:
        operator, details = step["operatorType"].partition("@")[0], step["args"].get("Details", "")
        procedure = details.partition("(")[0]
        if operator == "LoadCSV":
            problem = "reads a file or an address"
        elif operator == "TerminateTransactions":
            problem = "ends other queries"
        elif operator == "ProcedureCall" and not _HARMLESS_PROCEDURE.fullmatch(procedure):
            problem = f"calls {procedure}, which may have effects"
        elif found := re.search(
            r"\b(apoc\.(cypher|load|xml)|genai|gds\.(alpha\.)?graph\.project)[\w.]*(?=\()", details
        ):
            problem = f"calls {found[0]}, which may have effects"
    if problem:
        raise MesographError(f"The query {problem}, and queries are read-only by default. Add --write to allow it.")


def _operators(plan: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if plan:
        yield plan
        for child in plan.get("children", []):
            yield from _operators(child)


def _plain(value: Any) -> Any:
    """A value as Python's own types: nodes and relationships as their properties, points as lists."""
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, dict | Node | Relationship):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Path):
        return [_plain(node) for node in value.nodes]
    if isinstance(value, Date | DateTime | Time | Duration):
        return value.iso_format()
    if isinstance(value, list | Point):
        return [_plain(item) for item in value]
    return value
