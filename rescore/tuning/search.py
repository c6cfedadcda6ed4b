"""Minimising an error count, which is a noisy staircase over a smooth bowl.

The lowest step is largely luck, and does not carry over to other speech. So the search looks for
the bottom of the bowl: it scans each axis to find it, then samples around a centre that moves to
the mean of the better samples (the cross-entropy method), and ends near that centre.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rflm.runtime.arrays import Floats

Point = tuple[float, ...]

SCAN_STEPS = (1, -1, 2, -2, 4, -4, 6, -6, 10, -10, 16, -16)
FAR_STEPS = 3
ROUNDS = 4
SAMPLES_PER_AXIS = 12
FIRST_SPREAD, LEAST_SPREAD = 1.5, 0.3
ELITE_SHARE = 0.3
NEIGHBOURS = 6
SEED = 0


@dataclass(frozen=True)
class Axis:
    """One weight. Distances are in steps: a change that begins to matter."""

    name: str
    step: float
    lowest: float
    highest: float
    logarithmic: bool = False

    def position(self, value: float) -> float:
        return (math.log(value) if self.logarithmic else value) / self.step

    def value(self, position: float) -> float:
        """The allowed value nearest to a position, with few enough digits to be typed."""
        value = position * self.step
        if self.logarithmic:
            value = float(f"{math.exp(value):.3g}")
        else:
            value = round(value, 1 - math.floor(math.log10(self.step))) + 0.0
        return float(min(max(value, self.lowest), self.highest))


class Search:
    """The points tried so far, with their errors."""

    def __init__(
        self, axes: Sequence[Axis], count_errors: Callable[[list[Point]], Iterable[int]]
    ) -> None:
        self.axes = axes
        self.errors: dict[Point, int] = {}
        self._count_errors = count_errors

    def minimise(self, seeds: Sequence[Point]) -> Point:
        """A point with no more errors than any seed. If nothing matters, the first seed."""
        self._visit(seeds)
        ceiling = min(self.errors[seed] for seed in seeds)
        while self._scan() > FAR_STEPS:
            pass
        self._sample()
        return self._steadiest(ceiling)

    def _visit(self, points: Sequence[Point]) -> None:
        if fresh := [point for point in dict.fromkeys(points) if point not in self.errors]:
            self.errors.update(zip(fresh, map(int, self._count_errors(fresh)), strict=True))

    def _best(self) -> Point:
        return min(self.errors, key=self.errors.__getitem__)

    def _positions(self, points: Iterable[Point]) -> Floats:
        return np.array([list(map(Axis.position, self.axes, point)) for point in points])

    def _scan(self) -> float:
        """Go far both ways along each axis from the best point; return how far the best moved."""
        start = self._best()
        origin = self._positions([start])[0]
        self._visit(
            [
                (*start[:index], axis.value(origin[index] + steps), *start[index + 1 :])
                for steps in SCAN_STEPS
                for index, axis in enumerate(self.axes)
            ]
        )
        return float(abs(self._positions([self._best()])[0] - origin).max())

    def _sample(self) -> None:
        random = np.random.default_rng(SEED)
        size = len(self.axes)
        centre, spread = self._positions([self._best()])[0], FIRST_SPREAD * np.eye(size)
        for _ in range(ROUNDS):
            # In opposite pairs, so that chance alone does not move the centre.
            offsets = random.standard_normal((SAMPLES_PER_AXIS * size // 2, size)) @ spread.T
            positions = centre + np.vstack((np.zeros(size), offsets, -offsets))
            points = [tuple(map(Axis.value, self.axes, row)) for row in positions.tolist()]
            self._visit(points)
            ranked = sorted(points, key=self.errors.__getitem__)
            elite = self._positions(ranked[: math.ceil(ELITE_SHARE * len(ranked))])
            # Taken about the old centre, the spread stretches along the way that it is moving.
            moves = elite - centre
            spread = np.linalg.cholesky(
                moves.T @ moves / len(moves) + LEAST_SPREAD**2 * np.eye(size)
            )
            centre = elite.mean(axis=0)

    def _steadiest(self, ceiling: int) -> Point:
        """Of the points under the ceiling, the one that is best together with its neighbours."""
        points, errors = list(self.errors), np.array(list(self.errors.values()))
        positions = self._positions(points)
        distances = np.linalg.norm(positions[:, None] - positions, axis=2)
        nearest = np.argsort(distances, axis=1, kind="stable")[:, 1 : NEIGHBOURS + 1]
        smoothed = errors + errors[nearest].mean(axis=1)
        return points[int(np.where(errors <= ceiling, smoothed, np.inf).argmin())]
