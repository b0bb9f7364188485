"""Whom to credit for the data. A credit goes when its anatomy or recording is replaced."""

from mesograph.server.database import Database


def store_credit(db: Database, text: str, recording: str | None = None) -> None:
    """Credit a recording, or without one the anatomy."""
    owner = "(n:Mesograph)" if recording is None else "(n:Recording {name: $name})"
    with db.writing():
        db.write(f"MATCH {owner} SET n.credit = $text", text=text, name=recording)
