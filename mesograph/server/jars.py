"""Neo4j Community and Graph Data Science, fetched as their makers' jars and cached for the user."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock

from mesograph.schema.progress import track
from mesograph.server.downloads import download

PINS = Path(__file__).with_name("jars.txt")


@dataclass(frozen=True)
class Jar:
    """One pinned Maven artifact."""

    coordinates: str
    sha256: str

    @property
    def source(self) -> str:
        """Its path in a Maven repository."""
        group, artifact, version, *classifier = self.coordinates.split(":")
        return f"{group.replace('.', '/')}/{artifact}/{version}/{'-'.join([artifact, version, *classifier])}.jar"

    @property
    def target(self) -> Path:
        """Its path in the cache. Artifact names repeat across groups, so the group is part of the name."""
        folder = "plugins" if self.coordinates.startswith("org.neo4j.gds:") else "lib"
        return Path(folder, self.coordinates.replace(":", "_") + ".jar")


def cache_folder() -> Path:
    """Where downloads are kept."""
    return Path(os.environ.get("MESOGRAPH_CACHE") or platformdirs.user_cache_path("mesograph")).resolve()


def install() -> Path:
    """The folder that holds `lib` and `plugins`, with whatever was missing fetched and checked."""
    pins = PINS.read_text()
    jars = [Jar(*line.split()) for line in pins.splitlines() if not line.startswith("#")]
    folder = cache_folder() / f"neo4j-{hashlib.sha256(pins.encode()).hexdigest()[:12]}"
    with FileLock(folder / "install.lock"), ThreadPoolExecutor(8) as pool:
        missing = [jar for jar in jars if not (folder / jar.target).exists()]
        list(track(pool.map(lambda jar: fetch(jar, folder), missing), "Fetching Neo4j", len(missing)))
    return folder


def fetch(jar: Jar, folder: Path) -> None:
    """Put one jar in place, if its hash is right."""
    from jgo.constants import MAVEN_CENTRAL_URL

    repository = os.environ.get("MESOGRAPH_MAVEN") or MAVEN_CENTRAL_URL
    remedy = "set MESOGRAPH_MAVEN to a Maven mirror or to a folder laid out like one"
    download(f"{repository.rstrip('/')}/{jar.source}", folder / jar.target, jar.sha256, remedy)
