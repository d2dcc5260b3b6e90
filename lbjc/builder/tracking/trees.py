"""Flattening a syntax tree to the pieces that decide its meaning, for digests."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Iterator
from typing import Any

from lbjc.analysis.program import Text, Use
from lbjc.diagnostics.source import Span
from lbjc.syntax import formulas, nodes
from lbjc.syntax.python import Code
from lbjc.syntax.senses import Sense


def pieces(value: Any) -> Iterator[Any]:
    """A syntax tree, flattened, without its positions, comments and annotations."""
    if isinstance(value, Code | Use | str | int | None | enum.Enum):
        yield value
    elif isinstance(value, Sense):
        yield value.is_all
    elif isinstance(value, nodes.Parameter):
        yield from (value.name.text, value.type_name)
    elif isinstance(value, formulas.Penalty) and value.is_tuned:
        # The values of a tuned penalty are tracked with the tuning grid.
        yield from ("tuned", value.is_per_unit, *pieces(value.body))
    elif isinstance(value, formulas.Statement):
        yield from pieces(value.formula)
    elif dataclasses.is_dataclass(value) and not isinstance(value, Span):
        yield value if isinstance(value, Text) and value.name == "Embedding" else type(value).__name__
        yield from pieces([getattr(value, field.name) for field in dataclasses.fields(value) if field.name != "doc"])
    elif isinstance(value, list | tuple | dict):
        yield len(value)
        for part in value.values() if isinstance(value, dict) else value:
            yield from pieces(part)
