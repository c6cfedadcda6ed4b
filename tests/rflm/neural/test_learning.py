import numpy as np
import pytest

from rflm.neural.gate import fixed_gate, train_gate
from rflm.neural.layers import Adam, forward, new_layers
from rflm.neural.vectors import Choices, Lexicon, learn_words


def numeric_gradient(loss, point, step=1e-3):
    gradient = np.zeros(point.shape)
    for place in np.ndindex(point.shape):
        change = np.zeros(point.shape)
        change[place] = step
        gradient[place] = (loss(point + change) - loss(point - change)) / (2 * step)
    return gradient


def test_layers_give_the_gradient_and_step_against_it():
    random = np.random.default_rng(0)
    layers = new_layers([3, 6, 2], random)
    before = [layer.copy() for layer in layers]
    inputs, errors = (random.standard_normal((4, size), np.float32) for size in (3, 2))
    found = Adam(layers, 0).descend(forward(layers, inputs), errors, 0.01)
    expected = numeric_gradient(lambda x: (forward(before, x)[-1] * errors).sum(), inputs)
    assert np.allclose(found, expected, atol=1e-4)
    slopes = numeric_gradient(
        lambda first: (forward([first, before[1]], inputs)[-1] * errors).sum(), before[0]
    )
    steep = abs(slopes) > 1e-2
    assert np.allclose((layers[0] - before[0])[steep], -0.01 * np.sign(slopes[steep]), atol=1e-4)


def test_the_choice_within_a_class_gives_the_gradient_of_its_log_loss():
    random = np.random.default_rng(0)
    vectors, queries = (random.standard_normal((size, 4), np.float32) for size in (6, 3))
    biases, members = random.standard_normal(6, np.float32), np.array([5, 0, 2, 1, 4], np.int32)
    lexicon = Lexicon(vectors.copy(), biases.copy(), members, np.array([0, 3, 5, 5]))
    batch = Choices(queries, np.array([0, 2, 3, 3]), np.array([1, 2, 4]))

    def loss(queries, vectors):
        total = 0
        for query, words, word in zip(
            queries, ([5, 0, 2],) * 2 + ([1, 4],), (0, 2, 4), strict=True
        ):
            logits = biases + vectors @ query
            total += np.log(np.exp(logits[words]).sum()) - logits[word]
        return total

    errors = np.zeros_like(queries)
    learn_words(lexicon, np.ones(6, np.float32), batch, errors, np.empty((3, 3), np.float32), 0.1)
    assert np.allclose(errors, numeric_gradient(lambda x: loss(x, vectors), queries), atol=1e-4)
    slopes = numeric_gradient(lambda x: loss(queries, x), vectors)
    scale = 0.1 / np.sqrt(1 + (slopes**2).mean(axis=1, keepdims=True))
    assert np.allclose(lexicon.vectors, vectors - scale * slopes, atol=1e-4)


def gate_for(signs, first_is_right, random):
    probabilities = np.where(first_is_right[:, None], [0.5, 0.01], [0.01, 0.5]).astype(np.float32)
    start = fixed_gate(signs, probabilities, np.array([0.5, 0.5]), random)
    return start, train_gate(start, signs, probabilities, 1e-2, random)


def test_a_gate_learns_which_component_to_trust_when():
    random = np.random.default_rng(0)
    signs = random.standard_normal((8000, 3), np.float32)
    truth = signs[:, 0] * signs[:, 1] > -0.3
    start, gate = gate_for(signs, truth, random)
    assert start.weights(signs)[:, 0] == pytest.approx(truth.mean(), abs=0.02)
    assert np.mean((gate.weights(signs)[:, 0] > 0.5) == truth) > 0.95


def test_a_gate_does_not_learn_noise():
    random = np.random.default_rng(0)
    signs, fresh = random.standard_normal((2, 1000, 60), np.float32)
    _, gate = gate_for(signs, random.random(1000) < 0.7, random)
    assert gate.weights(fresh)[:, 0].std() < 0.1
