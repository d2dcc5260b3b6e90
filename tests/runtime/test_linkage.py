"""`lbj.linkage`: blocking, and the measures of `Similarity`."""

import gc
import importlib.metadata
import itertools
import math
import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import lbj.linkage
from lbj import DataError
from lbj._linkage.search import nearest
from lbj._linkage.terms import gram_set, overlap
from lbj.data import Pair, read_csv
from lbj.linkage import Similarity, similar_pairs
from lbjc.analysis.library import MODULES


def catalogues(count, seed=0):
    """Made-up names of words that follow Zipf's law. The right side has each with a typing error, in another order."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("abcdefghijklmnop", k=6)) for _ in range(500)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, 501)))
    names = [" ".join(rng.choices(words, cum_weights=weights, k=5)) for _ in range(count)]
    typos = ((name, rng.randrange(len(name))) for name in names)
    right = [{"id": n, "name": f"{name[:at]}x{name[at + 1 :]}"} for n, (name, at) in enumerate(typos)]
    return [{"id": n, "name": name} for n, name in enumerate(names)], rng.sample(right, count)


def ids(pairs):
    return [(each.first["id"], each.second["id"]) for each in pairs]


def ends(pairs):
    return [(each.first, each.second) for each in pairs]


def alike(one, other):
    return Similarity(([one], [other]), 0)


def test_the_compiler_knows_the_public_names():
    assert {*lbj.linkage.__all__} == MODULES["lbj.linkage"]


@pytest.mark.parametrize("size", [0, 2, 30, 500])
def test_packed_sets_overlap_as_sets_do(size):
    rng = random.Random(size)
    texts = ["".join(rng.choices("abcdé字😀", k=size + more)) for more in (0, 5)]
    one, other = ({text[at : at + 3] for at in range(len(text) - 2)} for text in texts)
    assert overlap(*(gram_set(text, 3) for text in texts)) == (len(one & other), *sorted([len(one), len(other)]))


@pytest.mark.parametrize("is_within", [False, True])
def test_with_enough_budget_the_search_finds_the_greatest_cosines(is_within):
    rng = np.random.default_rng(0)
    asked, weights = rng.random((40, 30)) < 0.15, rng.uniform(1, 9, 30).astype(np.float32)
    held = asked if is_within else rng.random((50, 30)) < 0.15
    queries, norms = sparse.csr_matrix(asked), np.sqrt(held @ weights)
    found = nearest(queries, queries if is_within else sparse.csr_matrix(held), weights, norms, 4, 2000, 7)
    cosines = (asked * weights) @ held.T / np.maximum(norms, 1e-9)
    if is_within:
        np.fill_diagonal(cosines, 0)
    for own, rows in zip(cosines, found, strict=True):
        assert sorted(own[rows[rows >= 0]]) == pytest.approx(sorted(own[own > 0])[-4:])


def test_the_search_reads_only_its_budget_and_starts_from_the_rarest_term():
    held = np.ones((100, 2), bool)
    held[:, 0] = np.arange(100) == 77
    ones = np.ones(100, np.float32)
    found = nearest(sparse.csr_matrix(np.ones((5, 2), bool)), sparse.csr_matrix(held), ones[:2], ones, 50, 4, 50)
    assert all(77 in rows and (rows >= 0).sum() <= 4 for rows in found)
    assert len({*found.ravel()}) > 10


def test_blocking_finds_the_true_pairs_among_few():
    left, right = catalogues(3000)
    found = ids(similar_pairs(iter(left), iter(right), "name", k=2))
    assert sum(a == b for a, b in found) > 0.99 * 3000
    assert len({*found}) == len(found) <= 2 * 2 * 3000
    assert all(min(Counter(side).values()) >= 2 for side in zip(*found, strict=True))
    assert gc.isenabled()


def test_each_side_gets_its_own_neighbours():
    left, right = ["red apple", "red apples", "green pear"], ["Red-Apple", "pear", "pears", "kiwi"]
    expected = [(left[0], right[0]), (left[1], right[0]), (left[2], right[1]), (left[2], right[2])]
    assert ends(similar_pairs(left, right, str, k=1)) == expected
    assert ends(similar_pairs(left, right, str, k=10**12)) == expected


def test_within_one_list_each_pair_comes_once_with_the_earlier_record_first():
    rows = [{"id": n, "name": name} for n, name in enumerate(["Acme", "Zenith", "Acme", "zénith", "ACME inc"])]
    assert ids(similar_pairs(rows, None, "name")) == [(0, 2), (0, 4), (1, 3), (2, 4)]


def test_thousands_of_equal_values_give_few_pairs():
    left, right = ([{"id": n, "name": "Smith"} for n in range(3000)] for _ in range(2))
    assert 3000 * 3 <= len(similar_pairs(left, right, "name", k=3)) <= 2 * 3000 * 3


def test_pairs_are_the_same_in_every_process(project):
    rows = catalogues(40)[0]
    code = f"from lbj.linkage import *; print(similar_pairs({rows}, None, 'name', 2))"
    assert project.python("-c", code, PYTHONHASHSEED="7").out == f"{similar_pairs(rows, None, 'name', 2)}\n"


@pytest.mark.parametrize("blank", ["", "  ", "--", None, math.nan, pd.NA, pd.NaT, []])
def test_a_blank_value_is_in_no_pair_and_is_missing(blank):
    rows = [{"id": n, "name": name} for n, name in enumerate([blank, "nan none", blank, "nan none", blank])]
    assert ids(similar_pairs(rows, None, "name")) == [(1, 3)]
    assert similar_pairs(rows[:1], rows[2:3], "name") == []
    assert (alike(blank, "a"), alike(blank, "")) == ({"one missing": 1}, {"both missing": 1})


@pytest.mark.parametrize(
    ("left", "right"), [([], []), ([], None), (["a"], None), (["a"], []), ([], ["a"]), (["a"], ["b"])]
)
def test_nothing_to_pair_gives_no_pairs(left, right):
    assert similar_pairs(left, right, str) == []


@pytest.mark.parametrize(
    ("make", "field"),
    [
        (lambda a, b: {"a": a, "b": b}, ["a", "b"]),
        (lambda a, b: {"a": a, "b": b}, lambda row: (row["a"], row["b"])),
        (lambda a, b: SimpleNamespace(a=a, b=b), ("a", "b")),
        (lambda a, b: (a, b), [0, 1]),
    ],
)
def test_a_field_is_a_key_a_list_of_keys_or_a_function(make, field):
    one, other, wrong = make("Ada", "Byron"), make("ada byron", None), make("Ada", "Smith")
    assert ends(similar_pairs([one], [other, make("x", "y")], field)) == [(one, other)]
    assert "equal" in Similarity((one, other), field)
    assert "equal" not in Similarity(Pair(one, wrong), field)


def test_a_frame_is_its_rows():
    frame = pd.DataFrame({"id": [1, 2, 3], "name": ["Acme", None, "Acme Ltd"], "year": [1999, None, 1999]})
    (pair,) = similar_pairs(frame, None, "name")
    assert ids([pair]) == [(1, 3)]
    assert Similarity(pair, "year") == alike("1999", 1999)


ROW = {"name": "Acme"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([ROW], [{"nmae": "x"}], "name"), r"'name', which the record \{'nmae': 'x'\} lacks. Did you mean 'nmae'"),
        (([SimpleNamespace(a=1)], [], "name"), r"record namespace\(a=1\) lacks"),
        ((["Acme"], None, "title"), "give `str` as the field"),
        (([{"name": object()}], None, "name"), "compares text and numbers"),
        (([ROW, ROW], None, "name"), "'Acme'} twice"),
        (([ROW], [ROW], "name"), "on both sides.*right=None"),
        (("ours.csv", [], "name"), "takes left as records"),
        (([ROW], 3, "name"), "takes right as records"),
        (([ROW], None, []), "a list of keys or a function"),
        (([ROW], None, "name", 0), "from 1, not 0"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(DataError, match=message):
        similar_pairs(*arguments)


def test_a_missing_column_names_the_line_and_the_record(project):
    project.write("ours.csv", "id,name\n1,Acme\n")
    (row,) = read_csv(project.folder / "ours.csv")
    with pytest.raises(DataError, match=r"ours.csv:2: there is no column 'city'.*Similarity needs it.*Acme"):
        Similarity(Pair(row, row), "city")
    with pytest.raises(KeyError) as caught:
        Similarity(Pair(ROW, ROW), lambda each: each["city"])
    assert "Acme" in caught.value.__notes__[0]
    with pytest.raises(DataError, match="takes a Pair"):
        Similarity(row, "name")


@pytest.mark.parametrize(
    ("one", "other", "present", "absent"),
    [
        ("Crème  Brûlée", "CREME-BRULEE", ["equal", "first word"], ["long code"]),
        ("Straße", "STRASSE", ["equal"], []),
        ("कल", "काल", [], ["equal"]),
        ("SW1A 1AA", "sw1a1aa", ["equal", "long code contained"], ["digits differ"]),
        ("Phone KX-TS3282B", "KXTS3282B corded", ["code equal", "code shortened"], ["codes differ", "first word"]),
        ("Camera SD890IS", "PowerShot SD890 IS", ["long code contained"], ["code equal"]),
        ("Player DVP-FX820LI", "Player DVPFX820/I", ["code shortened", "codes differ"], ["code contained"]),
        ("Switch GS724", "Switch GS748", ["codes differ", "digits differ"], ["code shortened"]),
        ("BlueAnt SUPERTOOTH", "Super Tooth light", ["long code contained"], []),
        ("I.B.M. Corp", "International Business Machines", ["acronym"], []),
        ("Very Large Data Bases", "VLDB", ["acronym"], []),
        ("H.-J. Klein", "Hans-Joachim Klein", ["initials", "words shared"], ["words differ"]),
        ("Ann Lee", "Tom Moss", ["words differ"], ["initials", "words shared"]),
        ("Cat food", "Cheap and tasty", [], ["acronym"]),
        ("ACM", "ACM Press", ["first word"], ["acronym"]),
        ("$1,299.00", 1299, ["equal", "within 1"], []),
        ("(1995).", 1996.0, ["within 1", "within 1%"], ["equal"]),
        (100, "85 €", ["within 30%"], ["within 10%", "within 5"]),
        ("1.5", "15", ["ratio"], ["equal"]),
        (-5, 5, [], ["equal", "within 30%"]),
        (0, "0.0", ["equal", "within 1%"], []),
        ("12345678901234567890", "12345678901234567891", ["codes differ"], ["equal"]),
    ],
)
def test_measures_of_text_codes_and_numbers(one, other, present, absent):
    found = alike(one, other)
    assert [name for name in [*present, *absent] if found.get(name)] == present


def test_graded_measures_have_their_usual_values():
    found = alike("martha may", "may marhta jones")
    assert (found["words"], found["words contained"]) == (pytest.approx(1 / math.sqrt(6)), 0.5)
    assert (found["words shared"], found["initials"]) == (0.1, pytest.approx(1 / math.sqrt(2)))
    assert alike("martha", "marhta")["jaro-winkler"] == pytest.approx(0.9611, abs=1e-4)
    assert alike("abcd", "abxd")["edits"] == 0.75
    assert (alike("a b", "b a")["sorted edits"], alike(80, 100)["ratio"]) == (1, 0.8)


def test_measures_are_symmetric_and_from_0_to_1():
    rng = random.Random(0)
    pieces = [*"ab1.,-e $é字\ud800\0²٣", "1e+308", "-1e+308", "XY12", "ABCD", "9" * 400]
    values = ["".join(rng.choices(pieces, k=rng.randint(0, 4))) for _ in range(80)] + pieces + ["a1b2 " * 5000]
    for one, other in itertools.combinations(values, 2):
        found = alike(one, other)
        assert found == alike(other, one) and all(0 <= each <= 1 for each in found.values())


def test_without_the_extra_the_message_names_it(project):
    code = "import sys; sys.modules['rapidfuzz'] = None; import lbj; lbj.linkage.Similarity(('a', 'b'), str)"
    assert "needs the `linkage` extra" in project.python("-c", code).err


LINKER = """
    from lbj.data import Pair
    from lbj.linkage import Similarity, similar_pairs
    python {
        def labelled(start):
            left = [{"id": n, "name": f"Camera X{n * 37}B", "price": n} for n in range(start, start + 20)]
            right = [{**each, "name": f"x-{each['id'] * 37}-b cam"} for each in left]
            found = similar_pairs(left, right, "name", k=3)
            return [Pair(p.first, p.second, label=p.first["id"] == p.second["id"]) for p in found]
    }
    discrete{false, true} Match(Pair p) <- learn { return p.label }
        using Similarity(p, "name"), Similarity(p, "price") from labelled(10) testFrom labelled(50)
    end
"""


def test_a_classifier_learns_from_similarity_with_a_feature_for_each_field(project):
    spec = project.build(LINKER)
    assert spec.Match.test(spec.labelled(80)).accuracy == 1
    pair = spec.labelled(80)[1]
    plain = {f"Similarity[{key!r}]:{n}": x for key in ("name", "price") for n, x in Similarity(pair, key).items() if x}
    assert {name: x for name, x in spec.Match.features(pair).items() if x} == pytest.approx(plain)


@pytest.mark.parametrize(
    ("imports", "features"),
    [
        ("from lbj.linkage import *", "Similarity(x, ['name'])"),
        ("from lbj.linkage import Similarity as field", "field(x, lambda x: x['name'])"),
        ("import lbj", "lbj.linkage.Similarity(x[::-1], name_of)"),
        ("from lbj import linkage", "{ senseall linkage.Similarity(x, 'name') }"),
    ],
)
def test_it_can_be_imported_and_given_its_field_in_any_way(project, imports, features):
    spec = project.build(
        f"{imports}\nreal% Alike(tuple x) <- {features}\npython {{ def name_of(r): return r['name'] }}"
    )
    pair = ROW, {"name": "Acme Ltd"}
    assert sorted(spec.Alike.features(pair).values()) == pytest.approx(sorted(Similarity(pair, "name").values()))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("real% A(tuple p) <- Similarity(p, 'a')", "from lbj.linkage import Similarity"),
        ("from lbj.text import Similarity", "from lbj.linkage import Similarity"),
        ("from lbj.linkage import similar_pair", "similar_pairs"),
        ("from lbj.linkage import *\nreal% A(tuple p) <- Similarity(p)", "a pair and a field"),
        ("from lbj.linkage import *\nreal% A(tuple p) <- Similarity(p, None)", "a pair and a field"),
        ("from lbj.linkage import *\nreal% A(str p) <- Similarity(p, 'a')", "a pair and a field"),
    ],
)
def test_a_misuse_is_found_by_the_compiler(project, spec, message):
    assert message in project.fail(spec)


def test_a_wheel_requires_the_libraries_of_the_extra(project):
    project.build(LINKER)
    assert project.lbjc("package", "spec.lbj", "--to", "dist").status == 0
    (wheel,) = (project.folder / "dist").glob("*.whl")
    (packed,) = importlib.metadata.distributions(path=[str(wheel)])
    assert {"rapidfuzz", "scipy"} <= {each.partition(">")[0] for each in packed.requires}
