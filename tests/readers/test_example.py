import gzip
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mesograph.etl.worm_files import NEURONS, PUBLISHED, SYNAPSES, worm_files
from mesograph.schema.errors import MesographError


@pytest.fixture
def mirror(data, tmp_path, monkeypatch):
    """The published files on a loopback server, laid out as their authors keep them."""
    monkeypatch.setenv("MESOGRAPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for place, files in PUBLISHED.items():
        (folder := tmp_path / "host" / place).mkdir(parents=True)
        for name in files:
            (path,) = (data / "worm/published").glob(f"{name}*")
            (folder / name).write_bytes(
                gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            )
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "host")
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_worm_loads_from_a_folder_with_its_credits(empty, cli, data, tmp_path, monkeypatch):
    monkeypatch.setenv("MESOGRAPH_CACHE", str(tmp_path))
    out = cli(empty, "example", "worm", "--from", data / "worm/published").out
    assert out.startswith("Connectome: Witvliet et al. 2021")
    assert "Dag, Nwabudike, Kang et al. 2023" in out
    assert [empty.info()[name] for name in ("neurons", "synapses", "recordings")] == [221, 8405, 4]
    assert sorted(empty.recordings()["tied"])[0] == 76
    assert sorted(empty.recordings()["tied"])[1] >= 87


def test_files_are_fetched_once_and_checked(mirror, tmp_path):
    (served,) = (tmp_path / "host").rglob(NEURONS)
    published = served.read_bytes()
    served.write_bytes(published + b" ")
    with pytest.raises(MesographError, match="does not have its pinned SHA-256"):
        worm_files(mirror)
    served.unlink()
    with pytest.raises(MesographError, match=r"Could not fetch.*--from"):
        worm_files(mirror)
    served.write_bytes(published)
    files = worm_files(mirror)
    served.unlink()
    assert worm_files(mirror) == files == worm_files(files[NEURONS].parent)

    files[NEURONS].write_text("[]")
    with pytest.raises(MesographError, match="is not the published file"):
        worm_files(files[NEURONS].parent)
    with pytest.raises(MesographError, match=f"lacks {SYNAPSES}"):
        worm_files(tmp_path)
