import numpy as np
import pandas as pd

import mesograph as mg
from mesograph.etl.curve import curve_order
from mesograph.etl.indexes import cube_around
from tests.tissues import store

CUBE = mg.Box((0, 0, 0), (4096, 4096, 4096))


def test_the_curve_is_that_of_the_index(empty):
    rng = np.random.default_rng(0)
    points = np.r_[rng.random((500, 3)) * 100, 40 + rng.random((100, 3)) * 3]
    table = pd.DataFrame(points, columns=list("xyz")).assign(pre=1, post=2)
    store(empty, mg.Circuit.of(table))
    indexed = empty.cypher(
        "MATCH ()-[s:Synapse]->() USING POINT INDEX s:Synapse(location) "
        "WHERE point.withinBBox(s.location, point({x: 0, y: 0, z: 0}), point({x: 100, y: 100, z: 100})) "
        "RETURN s.id AS id"
    )
    assert indexed["id"].tolist() == curve_order(table, cube_around([table])).tolist()


def test_rows_without_a_place_or_beyond_the_cube_are_kept():
    table = pd.DataFrame([[5, 5, 5], [np.nan] * 3, [1e30, -1e30, 0]], columns=list("xyz"))
    assert curve_order(table, CUBE).tolist() == [1, 0, 2]
