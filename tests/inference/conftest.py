import math
import weakref

import pytest

from lbj._solving import exact, planning
from lbj._solving.elimination import relaxing
from lbj._solving.ilp import branching
from lbj._solving.ilp.highs import HighsModel
from lbj._solving.pairwise import solving as pairwise


def nothing(*arguments, **named):
    return None


NO_ASSIGNMENT = {(exact, "recognised"): nothing}
NO_SEARCH = {(exact, "SEARCH_BUDGET"): -(10**12)}
NO_PLANS = {(relaxing, "of_narrow_rules"): nothing, (relaxing, "of_factors"): nothing}
NO_ELIMINATION = NO_PLANS | {(pairwise, "solve"): nothing}
BY_HIGHS = NO_SEARCH | NO_ELIMINATION | {(branching, "LAZY_ROWS_PER_COLUMN"): math.inf}
LAZY, INTEGRAL = {(branching, "LAZY_ROWS_PER_COLUMN"): 0}, {(branching, "RELAXATIONS"): 0}
# What to change so that problems take each path, what must then be seen, and what else may be.
PATHS = {
    "search": (NO_ELIMINATION | {(exact, "SEARCH_BUDGET"): 10**12}, {"branch and bound"}, set()),
    "counters": (NO_SEARCH | {(relaxing, "BUDGET"): 10**12}, {"best-first search"}, set()),
    "prices": (NO_SEARCH | {(relaxing.Relaxation, "best"): nothing}, {"best-first search"}, {"HiGHS"}),
    "messages": (NO_SEARCH | NO_PLANS, {"message passing"}, {"HiGHS", "late rows"}),
    "relaxation": (BY_HIGHS, {"HiGHS"}, set()),
    "lazy rows": (BY_HIGHS | LAZY, {"HiGHS", "late rows"}, set()),
    "integer program": (BY_HIGHS | INTEGRAL, {"HiGHS", "integers"}, set()),
    "integer program with lazy rows": (BY_HIGHS | LAZY | INTEGRAL, {"HiGHS", "late rows", "integers"}, set()),
    "components": (BY_HIGHS | {(planning, "FEW_CHOICES"): 0}, {"HiGHS", "parts"}, set()),
    "search, then HiGHS": (BY_HIGHS | {(exact, "SEARCH_BUDGET"): 40}, {"branch and bound", "HiGHS"}, set()),
}


@pytest.fixture(params=PATHS)
def path(request, monkeypatch):
    """Sends problems down one path, and afterwards checks that they took it and no other."""
    changes, expected, allowed = PATHS[request.param]
    for (owner, name), value in {(exact, "SEARCH_BUDGET_PER_RULE"): 0, **NO_ASSIGNMENT, **changes}.items():
        monkeypatch.setattr(owner, name, value)
    seen, models = set(), weakref.WeakSet()

    def spy(owner, name, event):
        original = getattr(owner, name)

        def spied(*arguments, **named):
            result = original(*arguments, **named)
            seen.add(event(arguments[0], result, named))
            return result

        monkeypatch.setattr(owner, name, spied)

    # Problems in which only the rules count are for conflicts, and are never eliminated.
    spy(
        exact,
        "solve",
        lambda _, answer, named: (named.get("scored", True) and answer.assignment and answer.method) or None,
    )
    spy(HighsModel, "make_integral", lambda *_: "integers")
    spy(HighsModel, "add_rows", lambda model, *_: "late rows" if model in models else models.add(model))
    spy(exact, "_each_answer", lambda *_: "parts")
    yield
    ignored = {None, "the local choice", "Viterbi", "variable elimination", *allowed}
    # On any path, a problem that the quick methods leave is split before HiGHS gets it.
    ignored |= {"parts"} - expected
    assert seen - ignored - ({"late rows"} - expected if "best-first search" in expected else set()) == expected


@pytest.fixture
def calls(monkeypatch):
    """Gives a list that gains the arguments of each later call."""

    def spy(owner, name):
        made, original = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, **named: (made.append(given), original(*given, **named))[1])
        return made

    return spy
