"""A stack of dense layers with rectifiers between them, and its training by Adam."""

import math
from itertools import pairwise

import numpy as np

from rflm.runtime.arrays import Floats
from rflm.runtime.kernels import kernel

Layers = list[Floats]
"""A float32 matrix a layer: a row for each input, then a row of biases."""


def new_layers(sizes: list[int], random: np.random.Generator) -> Layers:
    """Layers that keep the scale of their input, but for the last, which starts near zero."""
    layers = []
    for inputs, outputs in pairwise(sizes):
        layer = random.standard_normal((inputs + 1, outputs), np.float32) / math.sqrt(inputs)
        layer[-1] = 0
        layers.append(layer)
    layers[-1] *= 0.1
    return layers


def forward(layers: Layers, inputs: Floats) -> list[Floats]:
    """The input of each layer, then the output of the last."""
    signals = [inputs]
    for number, layer in enumerate(layers, 1):
        signal = signals[-1] @ layer[:-1]
        signal += layer[-1]
        signals.append(np.maximum(signal, 0, out=signal) if number < len(layers) else signal)
    return signals


def softmax(logits: Floats) -> Floats:
    """Turn each row into a distribution, in place."""
    logits -= logits.max(axis=1, keepdims=True)
    # Denormal numbers are a hundred times slower to multiply.
    np.exp(np.maximum(logits, -40, out=logits), out=logits)
    logits /= logits.sum(axis=1, keepdims=True)
    return logits


@kernel
def _adam(
    weights: Floats, slopes: Floats, means: Floats, squares: Floats, rate: float, shrink: float
) -> None:
    step, kept = np.float32(rate), np.float32(shrink)
    for place in range(len(weights)):
        # The small constant keeps the averages of an idle weight out of the denormal range.
        slope = slopes[place] + np.float32(1e-15)
        means[place] += np.float32(0.1) * (slope - means[place])
        squares[place] += np.float32(0.005) * (slope * slope - squares[place])
        move = means[place] / (np.sqrt(squares[place]) + np.float32(1e-6))
        weights[place] = kept * weights[place] - step * move


class Adam:
    """Changes `layers` in place, with weight decay apart from the gradient."""

    def __init__(self, layers: Layers, decay: float) -> None:
        self.layers, self.decay = layers, decay
        self.moments = [np.zeros((2, layer.size), np.float32) for layer in layers]
        self.steps = 0

    def descend(self, signals: list[Floats], errors: Floats, rate: float) -> Floats:
        """Take a step, given the loss's gradient at the output. Returns that at the input."""
        self.steps += 1
        unbiased = rate * math.sqrt(1 - 0.995**self.steps) / (1 - 0.9**self.steps)
        for number, layer in reversed(list(enumerate(self.layers))):
            slopes = np.empty_like(layer)
            np.matmul(signals[number].T, errors, out=slopes[:-1])
            errors.sum(axis=0, out=slopes[-1])
            errors = errors @ layer[:-1].T
            if number:
                errors *= signals[number] > 0
            means, squares = self.moments[number]
            _adam(layer.ravel(), slopes.ravel(), means, squares, unbiased, 1 - rate * self.decay)
        return errors
