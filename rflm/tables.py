"""Facts and records as plain text in aligned columns. Imports nothing slow."""

from collections.abc import Mapping, Sequence
from typing import Any


def format_table(records: Sequence[Mapping[str, Any]]) -> str:
    """A row a record, under the names of the fields. Numbers are aligned to the right."""
    columns = []
    for name, first in records[0].items():
        cells = [name.replace("_", " "), *(_cell(record[name]) for record in records)]
        align = str.rjust if isinstance(first, int | float) else str.ljust
        width = max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def format_facts(facts: Mapping[str, Any]) -> str:
    """A line a fact, then a table for each one that is a list of records."""
    tables = {
        name: value
        for name, value in facts.items()
        if isinstance(value, list) and all(isinstance(part, dict) for part in value)
    }
    plain = {name: value for name, value in facts.items() if name not in tables}
    width = max(map(len, plain))
    lines = "\n".join(f"{name:{width}}  {_shown(value)}" for name, value in plain.items())
    return "\n\n".join([lines, *(format_table(records) for records in tables.values() if records)])


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6f}" if value >= 1e-4 or value == 0 else f"{value:.2e}"
    return f"{value:,}" if isinstance(value, int) else _shown(value)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        nested = any(isinstance(part, list) for part in value)
        return ("; " if nested else " ").join(map(_shown, value))
    return f"{value:.3f}" if isinstance(value, float) else str(value)
