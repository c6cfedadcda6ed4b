"""Progress bars: on stderr, and only on a terminal."""

import sys
from collections.abc import Iterable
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
