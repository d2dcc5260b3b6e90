"""A program in CPLEX's LP format, in only the forms that HiGHS, CBC and GLPK all read alike.

HiGHS's own writer shortens the names of sections, which CBC takes for variables, and leaves rows empty.
"""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator

from lbj._errors import SolverError
from lbj._global_constraints.base import Budget, OverBudget
from lbj._logic.problem import GroundProblem
from lbj._solving import rewriting
from lbj._solving.ilp import lowering
from lbj._solving.ilp.program import REAL
from lbj._solving.recognition import spelled_out

# A column that is fixed at 1 carries the constant, since not every reader takes one.
_ONE = "one"
_TERMS_TO_A_LINE = 2
_STEPS_TO_SPELL = 500_000


def lp_text(problem: GroundProblem, name_of: Callable[[int, int], str]) -> bytes:
    """The whole program, whose optimum is the problem's. `name_of` describes a choice and a value."""
    best = problem.formulas.best_values()
    try:
        plain = spelled_out(problem, Budget(_STEPS_TO_SPELL))
    except OverBudget:
        raise SolverError("This problem cannot be written out: one of its structures has too many rows.") from None
    plain = plain.with_rules(rewriting.with_plain_units(plain.formulas, plain.rules))
    program = lowering.program_of(plain, choices=range(len(best)))
    # The program counts a cost. For any assignment, that and the objective add up to the same.
    soft = plain.with_rules(rule for rule in plain.rules if rule[1] < math.inf)
    losses = (loss for loss in problem.broken(best).values() if loss < math.inf)
    best_total = problem.gain(best) - math.fsum(losses) + soft.cost(best)
    meanings = enumerate(zip(program.choices.tolist(), program.values.tolist(), strict=True))
    names = [
        f"q{column}" if choice < 0 else re.sub(r"[^A-Za-z0-9]", "_", f"x{column}_{name_of(choice, value)}")[:200]
        for column, (choice, value) in meanings
    ]
    gains = [*zip((-program.costs).tolist(), names, strict=True), (best_total - program.offset, _ONE)]
    lines = ["Maximize", " objective:", *_sum(gains), "Subject To", f" constant: {_ONE} = 1"]
    columns, coefficients = program.columns.tolist(), program.coefficients.tolist()
    for row, (start, end) in enumerate(itertools.pairwise(program.bounds.tolist())):
        terms = [(coefficients[entry], names[columns[entry]]) for entry in range(start, end)]
        sign = "=" if program.is_equation[row] else ">="
        lines += [f" r{row}:", *_sum(terms or [(0, _ONE)]), f"  {sign} {float(program.lower[row])!r}"]
    is_real = (program.choices == REAL).tolist()
    lines += ["Bounds"] * any(is_real) + [f" 0 <= {name} <= 1" for name in itertools.compress(names, is_real)]
    binaries = [f" {name}" for name, real in zip(names, is_real, strict=True) if not real]
    return "\n".join([*lines, "Binaries", *binaries, f" {_ONE}", "End", ""]).encode()


def _sum(terms: Iterable[tuple[float, str]]) -> Iterator[str]:
    """Some readers take no line longer than 510 characters."""
    texts = [f"{'-' if weight < 0 else '+'} {abs(float(weight))!r} {name}" for weight, name in terms]
    return ("  " + " ".join(texts[at : at + _TERMS_TO_A_LINE]) for at in range(0, len(texts), _TERMS_TO_A_LINE))
