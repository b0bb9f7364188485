"""A trained model as safetensors bytes: arrays, and a JSON outline of the dataclasses that hold them."""

import json
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load, save

from mesograph.gnn.activity import Scale
from mesograph.gnn.behaviour import Decoder
from mesograph.gnn.devices import seeded
from mesograph.gnn.filters import ACTIVATIONS, Basis
from mesograph.gnn.interface import Interface
from mesograph.gnn.linear import Combination, LinearTerm
from mesograph.gnn.model import Readout, Subject, Trained
from mesograph.gnn.network import Network
from mesograph.gnn.ridge import OwnRidge, PopulationRidge
from mesograph.gnn.wiring import Wiring

_CLASSES = {
    each.__name__: each
    for each in (Combination, Decoder, LinearTerm, OwnRidge, PopulationRidge, Readout, Scale, Subject, Wiring)
}


def to_bytes(model: Trained) -> bytes:
    arrays: dict[str, np.ndarray] = {}

    def outline(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[key := str(len(arrays))] = np.array(value, order="C")
            return {"array": key}
        if is_dataclass(value):
            return {type(value).__name__: [outline(getattr(value, part.name)) for part in fields(value)]}
        if isinstance(value, dict):
            return {"dict": [outline([name, item]) for name, item in value.items()]}
        return [outline(item) for item in value] if isinstance(value, list) else value

    state = {name: value.cpu().numpy() for name, value in model.network.state_dict().items()}
    text = json.dumps(outline([state, model.subjects, model.readouts]))
    return save({**arrays, "outline": np.frombuffer(text.encode(), np.uint8)})


def from_bytes(data: bytes) -> Trained:
    arrays = load(data)

    def fill(outline: dict[str, Any]) -> Any:
        ((kind, content),) = outline.items()
        return arrays[content] if kind == "array" else dict(content) if kind == "dict" else _CLASSES[kind](*content)

    state, subjects, readouts = json.loads(arrays["outline"].tobytes(), object_hook=fill)
    return Trained(_network({name: torch.tensor(value) for name, value in state.items()}, subjects), subjects, readouts)


def _network(state: dict[str, torch.Tensor], subjects: list[Subject]) -> Network:
    (filters, deep, width), horizon = state["basis.second"].shape, state["basis.out"].shape[1]
    with seeded(0):
        basis = Basis(filters, horizon, width // len(ACTIVATIONS), deep)
    interfaces = [Interface(s.wiring, s.scale, len(s.stimuli), len(s.behaviours), horizon) for s in subjects]
    for number, face in enumerate(interfaces):
        face.assign(*(state[f"_interfaces.{number}.{name}"] for name in ("member", "share", "filter")))
        state.setdefault(f"_interfaces.{number}.matching", face.matching)  # the first release's sources had none
    network = Network(basis, interfaces)
    network.load_state_dict(state)
    return network.eval()
