"""Long chains, and the walks that keep checking them linear."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbjc.analysis.graphs import Gathered, components, cyclic_groups, reachable
from lbjc.analysis.loader import load
from lbjc.codegen.module import generate
from lbjc.codegen.views import Bindings


@given(st.lists(st.lists(st.integers(0, 7), max_size=3), min_size=8, max_size=8))
def test_the_walks_agree_with_a_search_from_each_node(edges):
    nodes, successors = range(8), edges.__getitem__
    reached = [set(reachable([node], successors)) for node in nodes]
    gathered, seen = Gathered(successors, lambda node: [node]), set()
    assert [set(gathered(node)) for node in nodes] == reached
    assert set(cyclic_groups(nodes, successors)) == {
        node for node in nodes if node in reachable(edges[node], successors)
    }
    for component in components(nodes, successors):
        first = component[0]
        seen.update(component)
        assert set(component) == {node for node in reached[first] if first in reached[node]}
        assert reached[first] <= seen


def chain(length):
    return "discrete W(str x) <- { return x }\ndiscrete% C0(str x) <- W\n" + "".join(
        f"discrete W{n}(str x) <- {{ w = x + '{n}'; return w }}\ndiscrete% C{n}(str x) <- C{n - 1}, W{n}\n"
        f"discrete M{n}(str x) <- learn W using C{n} end\n"
        for n in range(1, length + 1)
    )


def test_generated_code_grows_as_its_spec_does(project):
    short, long = (len(generate(load(project.write("spec.lbj", chain(n)))[0], Bindings()).text) for n in (25, 50))
    assert long < 2.3 * short


def test_features_that_are_not_pasted_are_still_sensed(project):
    features = project.build(chain(12)).M12.features("a")
    assert list(features) == ["W=a", *(f"W{n}=a{n}" for n in range(1, 13))]


@pytest.mark.parametrize("link", ["param P{0} = P{1} + 1", "python {{ P{0} = P{1} + 1 }}"])
def test_a_chain_may_be_longer_than_the_stack(project, link):
    spec = "\n".join(link.format(n, n + 1) for n in range(1100)) + "\nparam P1100 = 0"
    units = load(project.write("spec.lbj", spec))[0].units
    assert [unit.code.span.line for unit in units] == list(range(1101, 0, -1))


def test_specs_that_share_imports_are_listed_once(project):
    for n in range(40):
        project.write(f"s{n}.lbj", "".join(f"import s{other}_lbj\n" for other in range(max(0, n - 2), n)))
    programs = load(project.folder / "s39.lbj")[0].with_imports()
    assert [program.package for program in programs] == [f"s{n}_lbj" for n in range(40)]


def test_blocks_that_share_a_temporary_keep_their_order(project):
    spec = project.build(
        """
        python { LOG = [f for f in "a"]; f = len(LOG) }
        python { f = LOG.append("b") }
        python { LOG.append("c") }
        python { f = LOG.append("d") }
        """
    )
    assert list("abcd") == spec.LOG


def test_blocks_that_wait_for_each_other_keep_their_order(project):
    spec = project.build(
        """
        python { LOG = [] }
        python { log = lambda text: LOG.append(text) if text else (FIRST, LAST) }
        python { FIRST = log("a") }
        python { LOG.append("b") }
        python { LAST = log("c") }
        """
    )
    assert list("abc") == spec.LOG
