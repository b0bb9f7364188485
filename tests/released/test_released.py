"""What an earlier release stored opens whole, and gives the answers that it gave then."""

import io
import zipfile

import pandas as pd
import pytest

from mesograph.jobs.load import UNCHANGED
from tests.released.record import FOLDER, answers, load_anatomy


@pytest.mark.parametrize("dump", sorted(FOLDER.glob("*.dump")), ids=lambda path: path.stem)
def test_a_released_dataset_gives_the_same_answers(local, dump):
    local.restore(dump)
    found = answers(local)
    with zipfile.ZipFile(dump.with_suffix(".zip")) as archive:
        for file in archive.namelist():
            name, expected = file.removesuffix(".parquet"), pd.read_parquet(io.BytesIO(archive.read(file)))
            now = pd.read_parquet(io.BytesIO(found[name][expected.columns].to_parquet()))
            pd.testing.assert_frame_equal(now, expected, rtol=1e-4, atol=1e-5, obj=name)
    assert load_anatomy(local).notes == [UNCHANGED]
