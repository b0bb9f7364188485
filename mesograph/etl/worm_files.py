"""The published files of the worm example: where their authors keep them, their hashes, and whom to credit."""

from pathlib import Path

from mesograph.etl.files import beside, existing, sha256
from mesograph.schema.errors import MesographError
from mesograph.schema.progress import track
from mesograph.server.downloads import download
from mesograph.server.jars import cache_folder

ANATOMY_CREDIT = "Connectome: Witvliet et al. 2021, Nature 596:257 (dataset 8, an adult)."
ACTIVITY_CREDIT = "Activity and behaviour: Dag, Nwabudike, Kang et al. 2023, Cell, doi 10.1016/j.cell.2023.04.023."
CREDITS = [
    ANATOMY_CREDIT,
    ACTIVITY_CREDIT,
    "The recorded animals are not the reconstructed one. They join by neuron name only.",
]
ANIMALS = ["2022-07-26-31", "2022-07-27-31", "2022-07-27-38", "2022-08-02-31"]
SYNAPSES, NEURONS = "Dataset8_synapses.json", "neurons.json"

_HOST = "https://raw.githubusercontent.com"
_FLAVELL = "flavell-lab/NSM_5HTR_analysis/47bc3704c13b389d58946e3e76df359c412b8716/data"
PUBLISHED = {
    "dwitvliet/nature2021/0646af9d25896ae660f97d462eab2d67282f5625/data/synapses": {
        SYNAPSES: "234ff5d5e88d004329898330ad17548afa9cfd66b11c6496d812e1a7798b4282",
        "Dataset8_gapjunctions.json": "dfa14c7732acae5062892be8108a144a9b19f30c05d613055ab4f617797b3861",
    },
    "zhenlab-ltri/catmaid-data-explorer/f35efb172b8c5c8becafd5604027636ebca5c592/server": {
        "catmaid-synapse-info.json": "df21c0a29e4334f0cf8932d529ee99a47c83b12acc68b91959f24fd122694203",
    },
    "dwitvliet/NemaNode/bb4151416a8c9792086df7a4c4d4bbb1994d8af6/src/server/populate-db/raw-data": {
        NEURONS: "c780e0b7cab28b311a7e0916a7b8e37b9cf72de152712bd4a5eb29fd9d595492",
    },
    f"{_FLAVELL}/swf702_with_id": {
        "2022-07-26-31-data.h5": "91ad390c64909aaab9626cac4068395eab771c7e749d291880f1797d6c8cf339",
        "2022-07-27-31-data.h5": "308767b4a97af1339426d3a37facab6ee98fdbb44f11781c74819c6caaa913e4",
        "2022-07-27-38-data.h5": "7c52ac34984b36ad59e5624ddfd472a171b025729337ef18bfe0628efa2022e0",
        "2022-08-02-31-data.h5": "99cfd0e6ba506c3635a28c3402ebbfd191ef219db8005250d5f2e6fdadbf981b",
    },
    f"{_FLAVELL}/receptor_expression": {
        "NeuroPAL_labels_dict.jld2": "0c626a299f2110aecaf1eacdff4d5ebbf1f03689cacc5faa6f077ce0542f9286",
    },
}


def worm_files(source: str | Path | None = None) -> dict[str, Path]:
    """Each file by name, with its hash checked.

    `source` is a folder that holds them, gzipped or not, or the URL of a mirror laid out like the authors' host.
    """
    pins = [(place, name, pin) for place, files in PUBLISHED.items() for name, pin in files.items()]
    if source is not None and "://" not in str(source):
        return {name: _checked(existing(source), name, pin) for _, name, pin in pins}
    host, folder = str(source or _HOST).rstrip("/"), cache_folder() / "worm"
    remedy = "download the files yourself and give their folder with --from"
    return {
        name: download(f"{host}/{place}/{name}", folder / name, pin, remedy)
        for place, name, pin in track(pins, "Fetching")
    }


def _checked(folder: Path, name: str, pin: str) -> Path:
    if (path := beside(folder / name, name)) is None:
        raise MesographError(f"{folder} lacks {name}. Put it there, or leave out --from to have the files fetched.")
    if sha256(path) != pin:
        raise MesographError(f"{path} is not the published file: its SHA-256 differs. Download it again.")
    return path
