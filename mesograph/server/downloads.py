"""Files that are fetched once, and kept only if they have their pinned hash."""

import shutil
from pathlib import Path

from mesograph.schema.errors import MesographError


def download(source: str, place: Path, sha256: str, remedy: str) -> Path:
    """Put the file at a URL or path in `place`, unless it is there. `remedy` ends the message if it cannot be had."""
    import pooch

    copy = None if "://" in source else lambda source, target, _: shutil.copyfile(source, target)
    place.parent.mkdir(parents=True, exist_ok=True)
    pooch.get_logger().setLevel("WARNING")
    fetcher = pooch.create(
        place.parent, "", registry={place.name: sha256}, urls={place.name: source}, retry_if_failed=0 if copy else 2
    )
    try:
        fetcher.fetch(place.name, downloader=copy)
    except ValueError as error:
        raise MesographError(f"{place.name} does not have its pinned SHA-256, so it was discarded.") from error
    except OSError as error:
        raise MesographError(f"Could not fetch {place.name} ({error}). Check the network, or {remedy}.") from error
    return place
