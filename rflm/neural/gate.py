"""The gate: a small network from what is known about a history to the weights of a mixture."""

from typing import NamedTuple

import numpy as np

from rflm.neural.layers import Adam, forward, new_layers, softmax
from rflm.runtime.arrays import Floats

HIDDEN = 64
BATCH = 256
PASSES = 8
DECAY = 0.1
FEWEST_TOKENS = 500
"""With fewer tokens than this to learn from, a gate's weights do not depend on the history."""
PRIOR_TOKENS = 20


class Gate(NamedTuple):
    centres: Floats
    spreads: Floats
    hidden: Floats
    output: Floats

    def standardised(self, signs: Floats) -> Floats:
        # A history unlike any in the fitting text must not be given extreme weights.
        return np.clip((signs - self.centres) / self.spreads, -6, 6)

    def weights(self, signs: Floats) -> Floats:
        return softmax(forward([self.hidden, self.output], self.standardised(signs))[-1])


def fixed_weights(probabilities: Floats, prior: Floats) -> Floats:
    """Mixture weights by expectation-maximisation, drawn a little towards `prior`."""
    weights: Floats = prior.astype(np.float32)
    for _ in range(30):
        claims = weights * ((1 / (probabilities @ weights)) @ probabilities)
        weights = (claims + PRIOR_TOKENS * prior) / (len(probabilities) + PRIOR_TOKENS)
        weights = weights.astype(np.float32)
    return weights


def fixed_gate(
    signs: Floats, probabilities: Floats, prior: Floats, random: np.random.Generator
) -> Gate:
    """A gate that gives the best fixed weights, ready to be trained further."""
    hidden, output = new_layers([signs.shape[1], HIDDEN, len(prior)], random)
    output[:-1], output[-1] = 0, np.log(fixed_weights(probabilities, prior))
    signs = signs if len(signs) else np.zeros((1, signs.shape[1]), np.float32)
    return Gate(signs.mean(axis=0), np.maximum(signs.std(axis=0), 0.05), hidden, output)


def train_gate(
    start: Gate, signs: Floats, probabilities: Floats, rate: float, random: np.random.Generator
) -> Gate:
    """Raise the likelihood of tokens, given as rows. A tenth of them decide when to stop."""
    if len(signs) < FEWEST_TOKENS:
        return start
    # Neighbouring tokens are alike, so the tenth is taken in runs.
    judging = np.arange(len(signs)) * 50 // len(signs) % 10 == 0

    def likelihood(gate: Gate) -> float:
        mixed = (gate.weights(signs[judging]) * probabilities[judging]).sum(axis=1)
        return float(np.log(mixed).sum(dtype=np.float64))

    adam = Adam([start.hidden.copy(), start.output.copy()], DECAY)
    inputs, learning = start.standardised(signs), np.flatnonzero(~judging)
    steps = PASSES * -(-len(learning) // BATCH)
    gates = [start]
    for _ in range(PASSES):
        for rows in np.array_split(random.permutation(learning), steps // PASSES):
            signals = forward(adam.layers, inputs[rows])
            weights = softmax(signals[-1])
            claims = weights * probabilities[rows]
            # The gradient of -log(w . p) at the logits is the prior weight less the posterior.
            weights -= claims / claims.sum(axis=1, keepdims=True)
            pace = min(1, (adam.steps + 1) / 20) * (1 - adam.steps / steps)
            adam.descend(signals, weights, rate * pace)
        gates.append(start._replace(hidden=adam.layers[0].copy(), output=adam.layers[1].copy()))
    return max(gates, key=likelihood)
