"""How deep a formula is. A level stands for a bracket of the code that is generated for it."""

from __future__ import annotations

from collections.abc import Container

from lbjc.syntax import formulas
from lbjc.syntax.formulas import AND, IFF, IMPLIES, NOT, Connective, Formula
from lbjc.syntax.python import Code
from lbjc.syntax.scanner import scan


def height_of(whole: Formula) -> int:
    """The most connectives and quantifiers around any part. It needs no recursion, so it can guard what does."""
    height, level = -1, [whole]
    while level:
        height, level = height + 1, [part for formula in level for part in formulas.parts_of(formula)]
    return height


def depth_of(formula: Formula, variables: Container[Code], calls: Container[Code]) -> int:
    """`variables` are the operands that are certain to be variables, and `calls` all those that may be."""
    return _measured(formula, variables, calls)[0]


def _measured(formula: Formula, variables: Container[Code], calls: Container[Code]) -> tuple[int, bool]:
    """Its depth, and whether it may turn out to be a constant."""
    spans = [code.span for code in formulas.own_codes(formula)]
    own = max((token.depth for span in spans for token in scan(span.source.text, span.start, span.end)), default=0)
    parts = formulas.parts_of(formula)
    if not isinstance(formula, Connective):
        depth = max([own, *(depth_of(part, variables, calls) for part in parts)]) + (
            2 + isinstance(formula, formulas.Total)
        ) * bool(parts)
        return depth, not any(operand in variables for operand in formulas.operands_of(formula))
    if formula.sign == IMPLIES and isinstance(parts[0], Connective) and parts[0].sign == AND:
        parts = (*parts[0].parts, parts[1])
    depths, may_be_constant = zip(*(_measured(part, variables, calls) for part in parts), strict=True)
    levels = 1
    if formula.sign not in (NOT, IFF):
        # Short circuits take a level for each plain constant that starts the chain, and one for all the other parts.
        guards = next((at for at, part in enumerate(parts[:-1]) if not _is_plain(part, calls)), len(parts) - 1)
        levels = guards + (guards < len(parts) - 1) + any(may_be_constant[guards:-1])
    return max(depths) + levels, any(may_be_constant)


def _is_plain(formula: Formula, calls: Container[Code]) -> bool:
    return isinstance(formula, formulas.Truth) and formula.operand not in calls
