import numpy as np
import pandas as pd
import pytest

from mesograph.schema.arrays import Gatherer
from tests.tissues import random_circuit

TABLE = random_circuit(synapses=300).synapses.assign(same="word", lists=[[1, "a"]] * 300, sure=True)
TABLE.index = pd.Index([f"row {number}" for number in range(300)], name="id")


@pytest.mark.parametrize("seed", range(5))
def test_gathering_equals_pandas(seed):
    rng = np.random.default_rng(seed)
    selections = [rng.permutation(300)[:size] for size in (0, 1, 300, *rng.integers(300, size=4))]
    for renumber in (False, True):
        for rows, found in zip(selections, Gatherer(TABLE).take(selections, renumber), strict=True):
            expected = TABLE.take(rows)
            pd.testing.assert_frame_equal(found, expected.reset_index(drop=True) if renumber else expected)


def test_changing_a_gathered_table_changes_no_other():
    before, rows = TABLE.copy(), np.arange(300)
    first, second = Gatherer(TABLE).take([rows, rows])
    first.iloc[0] = first.iloc[1]
    first.loc["row 2", "same"] = "other"
    first.columns.name = first.index.name = "mine"
    pd.testing.assert_frame_equal(second, before)
    pd.testing.assert_frame_equal(TABLE, before)
