"""Imports, params, resources, python blocks and packages."""

import shutil
from pathlib import Path

import pytest
from support import MOOD, TEXTS


def test_an_empty_spec_builds(project):
    assert project.build("// nothing\n/* yet */ # here").__name__ == "spec_lbj"


def test_names_may_be_used_before_they_are_declared(project):
    spec = project.build(
        """
        param TOTAL = double(BASE) + len(Word("ab"))
        python { ALL = [Word]; LIMIT = TOTAL + 1 }
        discrete Word(str x) <- { return x + SUFFIX }
        python {
            def double(n):
                return n * FACTOR
        }
        param FACTOR = 2
        param BASE = 3
        param SUFFIX = "!"
        """
    )
    assert (9, 10, [spec.Word]) == (spec.TOTAL, spec.LIMIT, spec.ALL)


def test_doc_comments_become_docstrings(project):
    spec = project.build(
        '/**\n * Two\n * lines, with """ and \\n.\n */\n// aside\ndiscrete A(str x) <- { return x }\n'
        "/* plain */ discrete B(str x) <- { return x }"
    )
    assert (spec.A.__doc__, spec.B.__doc__) == ('Two\nlines, with """ and \\n.', None)


def test_defines_are_converted_to_the_defaults_type(project):
    spec = project.build(
        """
        param N = 7 // 2
        param RATE = .5
        param ON = true
        param NAME = "a"  # a comment
        param SIZES = [1,
                       2]
        param PAIR = 1, 2
        param UNSET = None
        """,
        *("-DRATE=2", "-DON=false", '-DNAME=say "hi"\\', "-DSIZES=(3,)", "-DUNSET=7"),
    )
    assert (spec.N, spec.RATE, spec.ON, spec.NAME) == (3, 2.0, False, 'say "hi"\\')
    assert (type(spec.RATE), spec.SIZES, spec.PAIR, spec.UNSET) == (float, [3], (1, 2), "7")


@pytest.mark.parametrize(("default", "value"), [("1", "1.5"), ("true", "maybe"), ("[1]", "abc"), ("[1]", "'ab'")])
def test_a_define_that_does_not_fit_is_an_error_at_its_param(project, default, value):
    message = project.fail(f"\n# one\nparam N = {default}", f"-DN={value}")
    assert message.startswith(f"spec.lbj:2:1: error: -D N={value} does not fit")


def test_a_default_path_is_relative_to_the_spec_and_a_given_one_to_the_shell(project):
    project.write("sub/spec.lbj", 'param A = Path("a.txt")\nparam B = Path("b.txt")\npython { HERE = Path.cwd() }')
    project.report("-DB=c.txt", "-o", ".", name="sub/spec.lbj")
    spec = project.load()
    assert (project.folder / "sub" / "a.txt", project.folder / "c.txt") == (spec.A, spec.B)


def test_clauses_run_in_the_specs_folder_at_build_time_only(project):
    project.write("sub/lines.txt", "a up\nb down\n")
    project.write(
        "sub/spec.lbj",
        TEXTS + 'discrete M(tuple x) <- learn Label using Words from map(str.split, open("lines.txt")) end',
    )
    project.report("-o", ".", name="sub/spec.lbj")
    shutil.rmtree(project.folder / "sub")
    assert project.load().M(("b",)) == "down"


def test_resources_travel_with_the_package(project):
    project.write("words.txt", "cat\n")
    project.write("lists/deep/dogs.txt", "rex\n")
    project.build(
        """
        resource WORDS = "words.txt"
        resource LISTS = "lists"
        python { KNOWN = WORDS.read_text().split() + (LISTS / "deep" / "dogs.txt").read_text().split() }
        """
    )
    shutil.move("spec_lbj", "moved_lbj")
    Path("words.txt").unlink()
    shutil.rmtree("lists")
    moved = project.load("moved_lbj")
    assert (moved.KNOWN, moved.WORDS.name) == (["cat", "rex"], "words.txt")


def test_the_package_is_named_by_the_file_or_by_package(project):
    project.write("my-spec 2.lbj", "param A = 1")
    project.write("other.lbj", "package chosen;\nparam A = 2")
    project.report(name="my-spec 2.lbj")
    project.report(name="other.lbj")
    assert (project.load("my_spec_2_lbj").A, project.load("chosen").A) == (1, 2)


def test_an_imported_spec_is_built_first(project):
    project.write("mood.lbj", "package moods\nparam ROUNDS = 1\n" + MOOD)
    spec = project.build(
        """
        from moods import DATA, Label, Mood as Guess
        import moods
        discrete Again(tuple x) <- learn Label using Guess, moods.Words && Guess from DATA end
        """,
        "-DROUNDS=3",
    )
    assert spec.Again(("bad",)) == "down"
    assert spec.Again.features(("bad",)) == {"Mood=down": 1, "Words:bad & Mood=down": 1}
    assert spec.moods.ROUNDS == 3


def test_namesakes_in_two_specs_keep_their_features_apart(project):
    project.write("other.lbj", "discrete Word(str x) <- { return x }\ndiscrete% Theirs(str x) <- Word")
    spec = project.build(
        "from other_lbj import Theirs\ndiscrete Word(str x) <- { return x }\ndiscrete% Both(str x) <- Word, Theirs"
    )
    assert spec.Both("a") == {"Word=a": 1, "other_lbj:Theirs(Word=a)": 1}


def test_two_specs_may_not_import_each_other(project):
    project.write("other.lbj", "from spec_lbj import A\nparam B = 1")
    assert "spec.lbj -> other.lbj -> spec.lbj" in project.fail("from other_lbj import B\nparam A = 1")


def test_users_names_win_over_the_librarys_and_never_meet_generated_ones(project):
    spec = project.build(
        """
        from __future__ import annotations
        python { _lbj = _package = _out = _Path_value = "mine" }
        discrete Path(str _out) <- { return _out + _lbj }
        discrete% list(str x) <- { sense _out : _package; sense Path(x) }
        discrete SparsePerceptron(str _out) <- learn Path using list from ["a", "b"] end
        """
    )
    assert spec.list("a") == {"mine=mine": 1, "Path=amine": 1}
    assert (spec.SparsePerceptron("b"), spec._Path_value) == ("bmine", "mine")


def test_a_spec_saved_on_windows_builds(project):
    Path("spec.lbj").write_bytes(b"\xef\xbb\xbf" + MOOD.replace("    ", "\t").replace("\n", "\r\n").encode())
    assert project.report()["metrics"]["Mood"]["accuracy"] == 1


def test_brackets_nest_fifty_deep(project):
    spec = project.build(
        f"discrete A(int x) <- {{ return {'(' * 50}x{')' * 50} }}\ndiscrete% B(int x) <- {'(' * 50}A{')' * 50}"
    )
    assert spec.B(1) == {"A=1": 1}


def test_a_block_that_waits_for_a_param_is_not_overtaken(project):
    spec = project.build(
        "python { STOP = set() }\npython { STOP.update(EXTRA) }\npython { FROZEN = frozenset(STOP) }\nparam EXTRA = [1]"
    )
    assert sorted(spec.FROZEN) == [1]
