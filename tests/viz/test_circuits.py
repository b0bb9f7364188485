import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from mesograph.schema.circuit import XYZ, Circuit, CutSet
from mesograph.schema.errors import MesographError
from mesograph.schema.recording import Recording, source_table
from mesograph.schema.regions import Box, Sphere
from mesograph.schema.skeleton import Skeleton
from mesograph.simulate.tissue import columnar_tissue
from mesograph.viz import palette, skeletons
from mesograph.viz.activity import activity_scene, transmission_scene
from mesograph.viz.anatomy import circuit_scene, cut_set_scene, region_scene
from mesograph.viz.domains import domain_scene
from mesograph.viz.skeletons import fitted_axis, skeleton_scene

FIRST = 2**60


def random_circuit(seed=0, count=300):
    rng = np.random.default_rng(seed)
    synapses = pd.DataFrame(rng.uniform(0, 20, (count, 3)), columns=XYZ)
    pre, post = FIRST + rng.integers(0, 12, (2, count))
    return Circuit.of(synapses.assign(pre=pre, post=post, kind=rng.choice(["chemical", "electrical"], count)))


def members(neurons, domain, **columns):
    return (
        source_table(map(str, range(len(neurons))), neuron=neurons, **columns)
        .reset_index()
        .assign(domain=domain, filter=np.array(domain) % 2)
    )


def random_skeleton(seed=0, nodes=400):
    """Long unbranched runs, with parents in no order."""
    rng = np.random.default_rng(seed)
    parent = np.where(
        rng.random(nodes) < 0.05, (rng.random(nodes) * np.arange(nodes)).astype(int), np.arange(nodes) - 1
    )
    parent[0] = -1
    xyz, compartment = rng.normal(0, 0.3, (nodes, 3)), np.arange(nodes)
    for node in range(1, nodes):
        xyz[node] += xyz[parent[node]]
        compartment[node] = node if rng.random() < 0.2 else compartment[parent[node]]
    order = rng.permutation(nodes)
    parent = np.r_[np.argsort(order), -1][parent[order]]
    return Skeleton(FIRST, order, np.full(nodes, 3), xyz[order], np.ones(nodes), parent, compartment[order])


@pytest.fixture(scope="module")
def tissue():
    return columnar_tissue(frames=20)[0]


def colours_at(scene, xyz, frame=0):
    """The colour of the first point drawn at each place."""
    found = {}
    for layer in reversed(scene.layers):
        if layer.kind == "points":
            found |= dict(zip(map(tuple, layer.xyz), map(palette.text, layer.paint.at(frame)), strict=True))
    return [found[tuple(point)] for point in xyz]


@pytest.mark.parametrize("by", ["domain", "filter"])
@pytest.mark.parametrize("seed", range(3))
def test_synapses_and_interfaces_of_domains_match_a_count_by_hand(seed, by):
    circuit, domain = random_circuit(seed), [0, 0, 0, 1, 1, 1, 4, 4, -1, -1]
    of = dict(zip(FIRST + np.arange(10), domain, strict=True))
    scene = domain_scene(circuit, members(list(of), domain), scores=pd.Series({4: 0.25}), by=by)
    ends = [(of.get(row.pre, -1), of.get(row.post, -1), row.kind) for row in circuit.synapses.itertuples()]
    assert colours_at(scene, circuit.positions) == [
        palette.PALE if a == b == -1 else palette.colour(b % 2 if by == "filter" and b >= 0 else b) for a, b, _ in ends
    ]
    crossing = [(a, b, kind == "electrical") for a, b, kind in ends if (a == 4) != (b == 4)]
    assert scene.notes[2].splitlines() == [
        "Domain 4, filter 0",
        "Skill 0.250",
        f"{sum(a == b == 4 for a, b, _ in ends)} synapses inside",
        f"Interface: {sum(b == 4 or gap for _, b, gap in crossing)} inputs, "
        f"{sum(a == 4 or gap for a, _, gap in crossing)} outputs",
        "Members: 6, 7",
    ]


def test_a_cut_edge_runs_from_soma_to_soma_bent_towards_its_synapses():
    synapses = pd.DataFrame({"pre": "a", "post": "b", "x": [4.0, 6.0], "y": 3.0, "z": 0.0})
    somata = pd.DataFrame({"x": [0.0, 10.0], "y": 0.0, "z": 0.0}, index=["a", "b"])
    scene = domain_scene(Circuit.of(synapses, somata), members(["a", "b"], [0, 1]))
    (curve,) = [layer.xyz for layer in scene.layers if layer.kind == "lines"]
    np.testing.assert_allclose(curve[[0, len(curve) // 2, -1]], [(0, 0, 0), (5, 1.5, 0), (10, 0, 0)])


def test_animals_vote_on_a_neuron_and_unstable_sources_are_grey():
    synapses = pd.DataFrame({"pre": ["a", "b"], "post": ["a", "b"], "x": [0.0, 1.0], "y": 0.0, "z": 0.0})
    table = members(["a", "a", "a", "b", None], [0, 1, 1, 2, 2], stability=[1, 1, 1, 0.2, 1])
    scene = domain_scene(Circuit.of(synapses), table)
    assert colours_at(scene, [(0, 0, 0), (1, 0, 0)]) == [palette.colour(1), palette.GREY]
    assert colours_at(domain_scene(Circuit.of(synapses), table, min_stability=0), [(1, 0, 0)]) == [palette.colour(2)]


def test_a_compartment_takes_its_own_domain():
    synapses = pd.DataFrame({"pre": "a", "post": "b", "x": [0.0, 1.0, 2.0], "y": 0.0, "z": 0.0})
    circuit = Circuit.of(synapses.assign(pre_compartment=pd.array([7, 8, None], dtype="Int64")))
    table = members(["a", "a", "b"], [1, 0, 1], compartment=[7, None, None])
    assert "1 synapse inside\nInterface: 2 inputs, 0 outputs" in domain_scene(circuit, table).notes[1]


@pytest.mark.parametrize(
    ("shared", "heading", "steep"), [(True, "filter 0 (7 domains)", False), (False, "domain 0", True)]
)
def test_layers_of_shared_filters_are_seen_from_the_side_and_columns_from_above(tissue, shared, heading, steep):
    circuit = tissue.circuit
    column, layer = circuit.neurons["column"].to_numpy(), circuit.neurons["layer"].to_numpy()
    table = members(circuit.neurons.index, 4 * column + layer if shared else column).assign(filter=layer * shared)
    scene = domain_scene(circuit, table)
    assert scene.legend[0].text.startswith(heading) and (scene.axes[2, 2] > 0.7) == steep
    assert "convex envelope" in [key.text for key in scene.legend]


def test_envelopes_that_long_axons_stretch_over_everything_are_left_out():
    rng, post = np.random.default_rng(0), np.arange(4000) % 8
    xyz = rng.normal(size=(4000, 3)) + np.outer(post, (20, 0, 0))
    drawn = []
    for strays in (0, 100):
        xyz[:strays, 0] = rng.uniform(0, 140, strays)
        circuit = Circuit.of(pd.DataFrame(xyz, columns=list("xyz")).assign(pre=post, post=post))
        scene = domain_scene(circuit, members(circuit.neurons.index, np.arange(8)))
        drawn.append("convex envelope" in [key.text for key in scene.legend])
    assert drawn == [True, False]


def test_activity_colours_each_synapse_by_its_presynaptic_trace():
    circuit = random_circuit()
    recording = Recording.of_neurons("r", np.arange(200.0), np.tile(np.eye(2), (100, 1)), [FIRST + 3, FIRST + 5])
    scene = activity_scene(circuit, recording)
    low, high = map(palette.text, palette.ramp(palette.SEQUENTIAL, 2))
    for frame, lit in enumerate([{3: high, 5: low}, {3: low, 5: high}]):
        expected = [lit.get(pre - FIRST, palette.PALE) for pre in circuit.synapses["pre"]]
        assert colours_at(scene, circuit.positions, frame) == expected
    weights = np.eye(len(circuit.synapses))[:2]
    assert colours_at(transmission_scene(circuit, weights, np.arange(2.0)), circuit.positions[:2], 1) == [low, high]


def test_an_slsc_keeps_its_skeletons_inside_its_region():
    sphere, skeleton = Sphere((1, 1, 1), 4), random_skeleton()
    scene = circuit_scene(random_circuit(count=3000).within(sphere), [skeleton], envelope=True)
    (lines,) = [layer for layer in scene.layers if layer.kind == "lines"]
    inside = sphere.contains(skeleton.xyz)
    assert len(lines.cells) == (inside & inside[skeleton.parent] & (skeleton.parent >= 0)).sum() > 0
    assert sphere.contains(lines.xyz).all() and sphere.contains(scene.layers[-1].xyz).all()


@pytest.mark.parametrize(
    ("region", "volume"), [(Box((1, 1, 1), (3, 4, 5)), 24), (Sphere((9, 9, 9), 2), 32 * np.pi / 3)]
)
def test_a_region_is_drawn_as_a_closed_surface_facing_outwards(region, volume):
    (layer,) = region_scene(region).layers
    assert np.linalg.det(layer.xyz[layer.cells]).sum() / 6 == pytest.approx(volume, rel=0.01)


def test_a_cut_set_is_coloured_by_direction():
    synapses = random_circuit(count=3).synapses.assign(direction=["out", "both", "in"])
    scene = cut_set_scene(CutSet(synapses, pd.DataFrame()))
    assert colours_at(scene, synapses[XYZ].to_numpy()) == [palette.VERMILION, palette.GREEN, palette.BLUE]


@pytest.mark.parametrize("seed", range(3))
def test_joined_compartments_differ_in_colour(seed):
    skeleton = random_skeleton(seed)
    (layer,) = skeleton_scene([skeleton], by="compartment").layers
    same = [np.equal(*values[layer.cells].T) for values in (skeleton.compartment, layer.paint.index)]
    np.testing.assert_array_equal(*same)


def test_a_thinned_skeleton_is_still_one_tree_in_the_same_place(monkeypatch):
    monkeypatch.setattr(skeletons, "EXACT_NODES", 10)
    monkeypatch.setattr(skeletons, "DETAIL", 0.2)
    skeleton = random_skeleton()
    (layer,) = skeleton_scene([skeleton]).layers
    assert len(layer.cells) == len(layer.xyz) - 1 < 200
    assert KDTree(layer.xyz).query(skeleton.xyz, p=np.inf)[0].max() < 0.2 * np.ptp(skeleton.xyz, axis=0).max()


def test_a_fitted_axis_spans_its_points():
    line, aside = np.outer(np.linspace(0, 1, 50), (3, 4, 12)), np.array([0.8, -0.6, 0])
    np.testing.assert_allclose(fitted_axis(np.r_[line + aside, line - aside]), [(0, 0, 0), (3, 4, 12)], atol=1e-9)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda circuit: circuit_scene(circuit, by="colour"), "columns are id, pre, post"),
        (lambda circuit: domain_scene(circuit, members([1], [0]), by="type"), "by domain or filter"),
        (lambda c: domain_scene(Circuit.of(c.synapses[["pre", "post"]]), members([FIRST], [0])), "has a position"),
        (lambda c: activity_scene(c, Recording.of_neurons("r", [0.0], [[1.0]], [1])), "No source of r sends"),
        (lambda circuit: transmission_scene(circuit, np.zeros((1, 2)), np.zeros(1)), "each of 300 synapses"),
        (lambda _: skeleton_scene([]), "no skeletons"),
    ],
)
def test_bad_requests_say_what_is_wrong(act, message):
    with pytest.raises(MesographError, match=message):
        act(random_circuit())
