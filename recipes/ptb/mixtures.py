"""What the analyses share: perplexities, fixed mixture weights and rows of results.tsv."""

import numpy as np

ROUNDS = 300


def perplexity(probabilities: np.ndarray) -> float:
    return float(np.exp(-np.log(probabilities, dtype=np.float64).mean()))


def best_weights(probabilities: np.ndarray) -> np.ndarray:
    """By expectation-maximisation, from a row a token and a column a component.

    Components that are as alike as a forest's need many rounds.
    """
    weights = np.full(probabilities.shape[1], 1 / probabilities.shape[1], probabilities.dtype)
    for _ in range(ROUNDS):
        weights *= (1 / (probabilities @ weights)) @ probabilities
        # The floor keeps an unwanted component's weight from becoming a slow denormal number.
        weights = np.maximum(weights / weights.sum(), 1e-12)
    return weights


def record(system: str, subset: str, metric: str, value: float) -> None:
    print(system, subset, metric, f"{value:.6g}", sep="\t")
