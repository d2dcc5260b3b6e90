"""Any text gives a module or diagnostics. fuzz/specs.py searches for longer."""

import runpy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT

from lbjc.analysis.loader import examine
from lbjc.diagnostics.diagnostic import has_errors

FUZZER = runpy.run_path(str(ROOT / "fuzz" / "specs.py"))
VALID = [path.read_text(encoding="utf-8") for path in sorted((ROOT / "tests" / "robustness").glob("*.lbj"))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("any_text")


@settings(max_examples=100)
@given(st.sampled_from(VALID), st.integers(0, 2), st.randoms(use_true_random=True))
def test_an_edited_spec_compiles_or_is_refused(folder, text, edits, chance):
    for _ in range(edits):
        text = FUZZER["mutated"](text, chance.choice)
    assert FUZZER["compiles"](text.encode(), folder) or edits


@pytest.mark.parametrize(
    "text",
    [
        "discrete% A(str x) <- " + "learn(A), " * 60,
        "discrete A(str x) <- " + "learn learn using " * 60,
        "discrete A(str x) <- " + "learn using learn end, " * 60,
        'param A = "' + '\\"' * 100_000,
        "python { " + '\\"""' * 100_000 + " }",
        "discrete A(str x) <- { " + "? :" * 20_000 + " }",
        "discrete A(str x) <- { ?" + "\n" * 20_000 + " }",
    ],
    ids=lambda text: text[:45],
)
def test_text_that_invites_backtracking_is_refused(folder, text):
    """A parser that backtracked would not come back from these."""
    (path := folder / "spec.lbj").write_text(text)
    assert has_errors(examine(path)[1])
