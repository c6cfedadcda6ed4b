import itertools
import threading

import pytest

from rflm.runtime.errors import InputError
from rflm.runtime.threads import ordered_map, thread_count


def test_results_keep_their_order_when_later_items_finish_first():
    finished = [threading.Event() for _ in range(4)]
    finished[3].set()

    def after_the_next(item):
        assert finished[item + 1].wait(timeout=60)
        finished[item].set()
        return item

    assert list(ordered_map(after_the_next, range(3), jobs=3)) == [0, 1, 2]


@pytest.mark.parametrize("jobs", [None, 1, 2, 5])
@pytest.mark.parametrize("length", [0, 1, 50])
def test_any_number_of_jobs_gives_what_map_gives(jobs, length):
    assert list(ordered_map(str, range(length), jobs)) == list(map(str, range(length)))


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_stream_is_drawn_only_a_little_ahead(jobs):
    stream = iter(range(1000))
    assert list(itertools.islice(ordered_map(abs, stream, jobs), 10)) == list(range(10))
    assert next(stream) <= 10 + 2 * jobs


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_failure_reaches_the_caller_in_its_turn_and_ends_the_threads(jobs):
    before = set(threading.enumerate())
    results = ordered_map(int, ["1", "2", "three", "4"], jobs)
    assert [next(results), next(results)] == [1, 2]
    with pytest.raises(ValueError, match="three"):
        next(results)
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("jobs", [0, -1])
def test_no_jobs_is_refused(jobs):
    with pytest.raises(InputError, match=f"--jobs is {jobs}"):
        thread_count(jobs)
