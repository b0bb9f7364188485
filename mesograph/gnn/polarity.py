"""Which way up each source's weights are. Its own trace cannot say, as a sign can move between weights and function.

The other targets of its senders can, where a sender acts alike on all of them.
"""

import numpy as np
from scipy.sparse import csr_array

KNOWN, UNKNOWN = 3.0, 0.1
"""Half the log odds that a sender has the sign of its transmitter, and that it excites where that is unknown."""
MOST_ODDS = 12.0


def orient(votes: csr_array, sign: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each target's log odds that its weights are the right way up, and each sender's mean sign.

    `votes` is (targets, senders): the sign of each weight, times half the log odds that it was measured right. `sign`
    is the transmitters'. Both results are 0 where signs agree no better than random ones can be made to.
    """
    prior = np.where(sign == 0, UNKNOWN, KNOWN * sign)
    random = csr_array((votes.data * rng.choice([-1, 1], votes.nnz), votes.indices, votes.indptr), votes.shape)
    (field, polarity, agreement), (_, _, by_chance) = (_settle(each, prior) for each in (votes, random))
    trust = np.clip(3 * (agreement - by_chance) / (1 - by_chance + 1e-6) - 0.5, 0, 1)
    return trust * np.clip(2 * field, -MOST_ODDS, MOST_ODDS), trust * polarity


def _settle(votes: csr_array, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Mean-field updates, cooled slowly so that distant parts of the tissue settle the same way up."""
    polarity, size = np.tanh(prior), abs(votes)
    usual = np.sqrt(size.sum(axis=1).mean() * size.sum(axis=0).mean()) + 1e-6
    for gain in np.minimum(np.geomspace(1, 8, 200) / usual, 1):
        polarity = np.tanh(gain * (votes.T @ np.tanh(gain * (votes @ polarity))) + prior * np.minimum(gain, 1))
    polarity = np.tanh(votes.T @ np.tanh(votes @ polarity) + prior)
    field = votes @ polarity
    return field, polarity, float(np.sign(field) @ votes @ np.sign(polarity) / (size.sum() + 1e-6))
