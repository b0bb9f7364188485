"""Whether the sketches tell functions apart where the anatomy is no help, and leave one function whole."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import coo_array, csr_array
from sklearn.metrics import adjusted_rand_score

from mesograph.gnn import blocks, seeding
from mesograph.gnn.communities import communities
from mesograph.gnn.devices import threads_for
from mesograph.gnn.model import Subject
from mesograph.gnn.polarity import orient
from mesograph.gnn.seeding import seed_filters
from mesograph.gnn.sketches import Sketcher
from mesograph.gnn.stages import Stages
from mesograph.gnn.wiring import Wiring
from mesograph.schema.circuit import Circuit
from mesograph.schema.recording import Recording

CELLS, PARTNERS, FRAMES = 60, 6, 1500


def tissue(functions, signs, variety=0.0):
    """An animal with no known transmitters, its (post, pre) weights, and each cell's function."""
    rng = np.random.default_rng(0)
    post = np.repeat(np.arange(CELLS), PARTNERS)
    pre = (post + 1 + np.concatenate([rng.permutation(CELLS - 1)[:PARTNERS] for _ in range(CELLS)])) % CELLS
    sign = rng.choice([1, 1, -1], CELLS)[pre] if signs == "by sender" else rng.choice([1, -1], len(pre))
    gain, threshold, log_brightness = variety * rng.standard_normal((3, CELLS))
    weights = coo_array((sign * rng.uniform(0.5, 1.5, len(pre)) * np.exp(gain[post]), (post, pre))).toarray()
    function, x = np.arange(CELLS) % len(functions), rng.normal(0, 0.3, (FRAMES, CELLS))
    for t in range(FRAMES - 1):
        x[t + 1] += 0.2 * x[t] + 0.4 * np.choose(function, [f(weights @ x[t] + threshold) for f in functions])
    circuit = Circuit.of(pd.DataFrame({"pre": pre, "post": post}), pd.DataFrame(index=range(CELLS)))
    recording = Recording.of_neurons("r", np.arange(FRAMES), x * np.exp(log_brightness), range(CELLS))
    return Subject.of(recording, Wiring.of(circuit, recording)).animal(recording, 1), weights, function


def sketched(animal, effort=1):
    stages = Stages([animal], device="cpu")
    with threads_for(0):
        network, sketchers = stages.start(6), stages.sketch(None)
        (odds,) = seed_filters(network, sketchers, 0, effort)
    return network, odds[0].argmax(1)


def full_wave(u):
    return 2 * np.tanh(abs(u)) - 1.2


def test_mirror_images_are_told_apart_by_their_senders_other_targets():
    animal, weights, function = tissue([np.tanh, lambda u: -np.tanh(u), full_wave], "by sender")
    network, found = sketched(animal)
    assert adjusted_rand_score(function, found) == 1
    wiring, learned = animal.blocks.wiring, network.interfaces[0].weights(torch.arange(CELLS * PARTNERS)).detach()
    assert np.corrcoef(weights[wiring.post, wiring.pre], learned)[0, 1] > 0.9


def test_weights_of_random_sign_are_found_under_an_even_function():
    animal, weights, function = tissue([np.tanh, full_wave], "random")
    network, found = sketched(animal)
    assert adjusted_rand_score(function, found) == 1
    wiring, learned = animal.blocks.wiring, network.interfaces[0].weights(torch.arange(CELLS * PARTNERS)).detach()
    true = weights[wiring.post, wiring.pre]
    squares = np.bincount(wiring.post, true**2) * np.bincount(wiring.post, learned**2)
    assert np.quantile(abs(np.bincount(wiring.post, true * learned.numpy())) / np.sqrt(squares), 0.1) > 0.95


def test_cells_that_vary_in_gain_threshold_and_brightness_share_one_filter():
    network, _ = sketched(tissue([np.tanh], "by sender", variety=0.3)[0])
    assert len(network.basis) == 1


def test_sketches_resume_from_their_checkpoints(tmp_path, monkeypatch):
    stages = Stages([tissue([np.tanh], "by sender")[0]], folder=tmp_path)
    (first,) = stages.sketch(None)
    monkeypatch.delattr(Sketcher, "_fit_weights")
    (again,) = stages.sketch(None)
    for name in ("weights", "odds", "polarity", "certainty"):
        assert torch.equal(getattr(first, name), getattr(again, name))


@pytest.mark.parametrize("seed", range(3))
def test_signs_are_trusted_only_where_senders_keep_theirs(seed):
    rng, unknown = np.random.default_rng(seed), np.zeros(100)
    wired, sender, target = rng.random((100, 100)) < 0.08, rng.choice([1, 1, -1], 100), rng.choice([1, -1], 100)
    odds, polarity = orient(csr_array(wired * np.outer(target, sender) * 0.9), unknown, rng)
    assert np.mean(np.sign(odds) == target) > 0.98
    assert np.mean(np.sign(polarity) == sender) > 0.98
    assert not orient(csr_array(wired * rng.choice([0.9, -0.9], wired.shape)), unknown, rng)[0].any()


def test_faint_communities_count_if_they_lie_in_the_weights_and_not_in_the_wiring():
    rng, group = np.random.default_rng(0), np.arange(200) % 4
    inside, size, draw = group[:, None] == group, rng.lognormal(0, 0.5, (200, 200)), rng.random((200, 200))
    in_weights = (draw < 0.08) * size * np.where(inside, 3, 1)
    in_wiring = (draw < np.where(inside, 0.145, 0.058)) * size
    assert adjusted_rand_score(group, communities(coo_array(in_weights))) > 0.5
    assert not communities(coo_array(in_wiring)).any()


def awkward(kind):
    rng, ring = np.random.default_rng(0), pd.DataFrame({"pre": np.r_[0:12, 0:12], "post": np.r_[1:13, 5:17] % 12})
    dff, extra = rng.normal(size=(200, 12)), {}
    match kind:
        case "gap junctions alone":
            ring["kind"] = "electrical"
        case "one source":
            dff = dff[:, :1]
        case "few frames":
            dff = dff[:50]
        case "identical noiseless traces":
            dff[:] = np.sin(np.arange(200) / 3)[:, None]
        case "rare events":
            dff = (dff > 2.4) * 10.0 ** np.arange(-6, 6)
        case "exact copies, a frame late":
            dff = np.stack([np.roll(dff[:, 0], cell) for cell in range(12)], axis=1)
        case "many large stimuli":
            extra = {"stimulus": pd.DataFrame(1e4 * rng.normal(size=(200, 30))).rename(columns=str).assign(flat=1.0)}
        case "traces that stop":
            dff[3:, :6] = np.nan
    recording = Recording.of_neurons("r", np.arange(len(dff)), dff, range(dff.shape[1]), **extra)
    return Subject.of(recording, Wiring.of(Circuit.of(ring), recording)).animal(recording, 1)


@pytest.mark.parametrize(
    "kind",
    [
        "gap junctions alone",
        "one source",
        "few frames",
        "identical noiseless traces",
        "rare events",
        "exact copies, a frame late",
        "many large stimuli",
        "traces that stop",
    ],
)
def test_awkward_recordings_give_no_spare_filter_and_moderate_weights(kind):
    network, _ = sketched(awkward(kind), effort=0.1)
    assert len(network.basis) <= 1 + kind.startswith("exact")  # the first of those cells copies nobody
    assert all((value.abs() < 30).all() for value in network.interfaces[0].parameters())


def test_a_large_tissue_is_sketched_in_blocks_and_its_functions_found_from_a_sample(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SOURCES", 16)
    monkeypatch.setattr(seeding, "MOST_SOURCES", 30)
    animal, _, function = tissue([np.tanh, full_wave], "by sender")
    assert len(animal.blocks) == 4
    assert adjusted_rand_score(function, sketched(animal, effort=0.3)[1]) == 1
