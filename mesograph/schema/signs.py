"""Whether a neuron excites or inhibits its partners."""

import numpy as np
import pandas as pd

SIGN_NAMES = {1: "excitatory", -1: "inhibitory", 0: "unknown"}

# Glutamate is absent on purpose: it excites in vertebrates, mostly inhibits in flies, and does both in worms.
_WORDS = {
    **dict.fromkeys(["excitatory", "acetylcholine", "ach"], 1),
    **dict.fromkeys(["inhibitory", "gaba", "glycine", "histamine"], -1),
}


def signs(neurons: pd.DataFrame) -> np.ndarray:
    """+1, -1 or 0 (unknown) for each neuron: its `sign` (a number or a word) if it has one, else by `transmitter`."""
    found = np.full(len(neurons), np.nan)
    for name in ("sign", "transmitter"):
        if name in neurons:
            codes, values = pd.factorize(neurons[name], use_na_sentinel=False)
            words = pd.Series(values).astype("str").str.strip().str.lower()
            meant = np.sign(pd.to_numeric(words, errors="coerce")).fillna(words.map(_WORDS))
            found = np.where(np.isnan(found), meant.to_numpy(dtype=float)[codes], found)
    return np.nan_to_num(found).astype(np.int8)
