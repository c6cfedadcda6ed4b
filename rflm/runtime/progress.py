"""Progress bars: on stderr, and only on a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Pass `items` through, showing the share done and the time remaining."""
    if not sys.stderr.isatty():
        return items
    from rich import console, progress

    return progress.track(
        items, description, total, console=console.Console(stderr=True), transient=True
    )


@contextmanager
def bars(totals: dict[str, float]) -> Iterator[Callable[[str, float], None]]:
    """A bar for each of several jobs on other threads, and a function that advances one.

    Once the block is left that function raises, so an interrupt stops the threads too.
    """
    from rich import console, progress

    shown = progress.Progress(
        console=console.Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
        speed_estimate_period=600,
    )
    tasks = {name: shown.add_task(name, total=total) for name, total in totals.items()}

    def advance(name: str, amount: float) -> None:
        if not tasks:
            raise CancelledError
        shown.advance(tasks[name], amount)

    try:
        with shown:
            yield advance
    finally:
        tasks = {}
