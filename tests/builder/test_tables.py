import pickle
import shutil

import pytest
from support import MOOD

import lbj

COUNTS = """
    from collections import Counter
    /** How often each word occurs. */
    table Counts = Counter(Path("words.txt").read_text().split())
    table Short = {word for word in Counts if len(word) < 2}
    discrete Rare(str w) <- { return Counts.get(w, 0) < 2 }
    discrete Guess(str w) <- learn Rare using { return w in Short } from list(Counts) testFrom ["a"] end
"""


def ran(project, *options):
    return {(step["name"], step["stage"]) for step in project.report(*options)["steps"] if step["ran"]}


def test_a_table_travels_in_the_package_without_its_data(project, tmp_path_factory):
    project.write("words.txt", "a a b dog")
    project.build(COUNTS)
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    shutil.move(project.folder / "spec_lbj", elsewhere)
    (project.folder / "words.txt").unlink()
    script = "from spec_lbj import *; print(dict(Counts), dict(Short), len(Counts), Rare('a'), Rare('new'))"
    assert project.python("-c", script, cwd=elsewhere).out == (
        "{'a': 2, 'b': 1, 'dog': 1} {'a': True, 'b': True} 3 False True\n"
    )


@pytest.mark.parametrize("options", [[], ["-j2"]])
def test_only_a_table_that_comes_out_different_retrains_its_users(project, options):
    project.write("words.txt", "a a b dog")
    project.build(COUNTS, *options)
    project.write("words.txt", "a a  b dog")
    assert ran(project, *options) == {("Counts", "compute")}
    project.write("words.txt", "a a b b dog")
    assert {("Short", "compute"), ("Guess", "train")} <= ran(project, *options)
    assert project.load().Counts["b"] == 2


def test_a_table_may_hold_predictions_and_be_imported_and_pickled(project):
    project.write("first.lbj", MOOD + "    table Moods = {x[0]: Mood(x) for x in DATA}")
    spec = project.build("from first_lbj import Moods\ndiscrete Known(str s) <- { return Moods[s] }")
    assert spec.Known("bad poor") == "down"
    assert pickle.loads(pickle.dumps(spec.Moods)) is spec.Moods
    with pytest.raises(KeyError):
        spec.Moods["other"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("table T = [1]", "must be a mapping or a set, not [1]"),
        ("table T = {1: object()}", "the object"),
        ("table T = {1: T[1]}", "T is called before it can be trained: T -> T"),
        ("table T = {1: 2}\nparam P = T[1]", "T is used before the build has made it"),
        ("table T = {1: missing}", "`missing` is not defined"),
    ],
)
def test_a_bad_table_is_named(project, spec, message):
    assert message in project.fail(spec)


def test_an_unbuilt_table_says_how_to_build(project):
    with pytest.raises(lbj.NotTrained, match="lbjc build"):
        project.build("table T = {1: 2}", "--no-train").T[1]
