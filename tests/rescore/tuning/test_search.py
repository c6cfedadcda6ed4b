import math
import zlib

import numpy as np
import pytest

from rescore.tuning.search import Axis, Search
from rescore.tuning.tuner import INTERPOLATE, KALDI_GRID, LM_WEIGHT, WORD_PENALTY


def minimise(errors, *more_axes, start=()):
    search = Search([LM_WEIGHT, WORD_PENALTY, *more_axes], lambda points: map(errors, points))
    return search.minimise([(10.0, 0.0, *start), *((*pair, *start) for pair in KALDI_GRID)])


def bowl(point, weight, penalty):
    return 400 * math.log(point[0] / weight) ** 2 + 40 * (point[1] - penalty) ** 2


@pytest.mark.parametrize(("weight", "penalty"), [(12, 0.7), (0.02, 0), (900, -3), (3, 25)])
def test_the_range_widens_as_far_as_it_must(weight, penalty):
    found = minimise(lambda point: 10 * bowl(point, weight, penalty))
    assert found == (pytest.approx(weight, rel=0.05), pytest.approx(penalty, abs=0.15))


def test_weights_that_trade_off_are_found_together():
    def errors(point):
        share, scale = point[2:]
        return bowl(point, 8 + 8 * share, 0) + 900 * (share - 0.4) ** 2 + 900 * (scale + share) ** 2

    found = minimise(errors, INTERPOLATE, Axis("other", 0.2, -9, 9), start=(1.0, 1.0))
    assert errors(found) < 10


def test_bounds_hold():
    assert minimise(lambda point: 1000 * (2 - point[2]), INTERPOLATE, start=(0.5,))[2] == 1


def test_noise_is_not_chased_and_the_grid_is_never_better():
    regrets = []
    for seed in range(30):

        def errors(point, seed=seed):
            return int(bowl(point, 5, 1.5)) + zlib.crc32(repr((point, seed)).encode()) % 21

        found = minimise(errors)
        assert errors(found) <= min(map(errors, KALDI_GRID))
        regrets.append(bowl(found, 5, 1.5))
    assert np.mean(regrets) < 2


def test_a_lucky_grid_point_is_kept():
    assert minimise(lambda point: 0 if point == (17, 1) else 5 + bowl(point, 8, 0)) == (17, 1)


def test_a_flat_surface_keeps_the_start():
    assert minimise(lambda point: 7) == (10, 0)
