"""Each diagnostic has a bad program in tests/diagnostics, and beside it the message that it must give.

A first line `# lbjc COMMAND OPTIONS` says what to run. UPDATE_MESSAGES=1 rewrites the stored messages.
"""

import os
import shutil

import pytest
from support import ROOT

from lbjc.diagnostics.catalogue import Problem

PROGRAMS = ROOT / "tests" / "diagnostics"


@pytest.mark.parametrize("problem", Problem, ids=lambda problem: problem.code)
def test_each_problem_has_a_program_and_its_stored_message(project, monkeypatch, problem):
    shutil.copytree(PROGRAMS, project.folder, dirs_exist_ok=True)
    project.write("taken/notes/mine.txt", "not lbjc's")
    if problem is Problem.UNWRITABLE_CACHE:
        project.write(".lbjc", "not a folder")
    if problem is Problem.ANOTHERS_OUTPUT:
        project.report(name=project.write("first.lbj", "package shared_name"))
    if problem is Problem.OVER_LIMIT:
        monkeypatch.setenv("LBJ_MAX_SPEC_SIZE", "50")
    raised = []
    at = Problem.at
    monkeypatch.setattr(Problem, "at", lambda self, *args, **facts: raised.append(self) or at(self, *args, **facts))
    spec = PROGRAMS / f"{problem.code}.lbj"
    first_line = spec.read_text().partition("\n")[0]
    command, *options = first_line.split()[2:] if first_line.startswith("# lbjc ") else ["build"]
    if command != "build" and problem is not Problem.NOT_BUILT:
        project.report(name=spec.name)
    if problem is Problem.STALE_PACKAGE:
        project.write(spec.name, spec.read_text().replace("1", "2"))
    result = project.lbjc(command, spec.name, *options)
    message = result.err.replace(f"{project.folder}{os.sep}", "")
    if os.environ.get("UPDATE_MESSAGES"):
        spec.with_suffix(".txt").write_text(message)
    assert problem in raised
    assert message == spec.with_suffix(".txt").read_text()
    assert result.status == (": error: " in message)


def test_no_program_is_left_over():
    assert {path.stem for path in PROGRAMS.iterdir()} == {problem.code for problem in Problem}


def test_check_reports_all_errors_in_one_run_in_file_order(project):
    project.write(
        "spec.lbj",
        """
        discrete A(str x) <- { return y }
        discrete B(str x) <- { return x + }
        real C(str x) <- A, Missing
        discrete% D(str x) <- { return x }
        discrete E(str x) <- learn C using D preExtract true end
        """,
    )
    result = project.lbjc("check", "spec.lbj")
    places = [line.split(": ")[0] for line in result.err.splitlines() if line.startswith("spec.lbj")]
    assert [place.split(":")[1] for place in places] == ["1", "2", "3", "4", "5", "5"]
    assert (result.status, result.out) == (1, "")


def test_check_runs_none_of_the_users_code(project):
    project.write("helper.py", "open('imported', 'w')")
    project.write("spec.lbj", "import helper\nparam A = open('param', 'w')\npython { open('block', 'w') }")
    assert project.lbjc("check", "spec.lbj").status == 0
    assert sorted(path.name for path in project.folder.iterdir()) == ["helper.py", "spec.lbj"]


def test_columns_count_characters_and_the_caret_lines_up_under_wide_ones(project):
    message = project.fail('discrete 名前(str x) <- { return "é" + missing }')
    header, line, caret, _ = message.splitlines()
    assert header.startswith("spec.lbj:1:38: error:")
    assert caret.index("^") == line.index("missing") + 2
    assert caret.count("^") == len("missing")


def test_a_spec_cannot_drive_the_terminal(project):
    assert "\x1b" not in project.fail('discrete A(str x) <- { return "\x1b[2J" + missing }')


@pytest.mark.parametrize(
    "body",
    [
        "String s = w.form; return s;",
        "if (w.a && w.b) return 1; return 0;",
        "return w.a ? 1 : 0;",
        "return new Foo(w);",
        "\n    // the form\n    return w.form;\n",
        "\n    if (w.a) {\n        return 1;\n    }\n",
    ],
)
def test_java_is_told_that_bodies_are_python(project, body):
    assert "bodies are Python" in project.fail(f"discrete A(object w) <- {{ {body} }}")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("discrete A(str x) { return x }", "expected `cached`, `cachedin`, `labeledby` or `<-`, but found `{`"),
        ("descrete A(str x) <- { return x }", "did you mean `discrete`?"),
        ("discrete A(str x) <- learn A using A", "expected a clause or `end`, but found the end of the file"),
        ("discrete A(str x) <- learn A using A,\nend", "but found `end`"),
        ("discrete A(str x) <- { return x # why }", "this `{` is never closed"),
        ("param N = 3 // rounds", "a comment starts with `#`"),
        ("param N =", "a value is missing"),
        ("discrete A(str x) <- { return null }", "write `None`"),
        ("param D = read_csv('a.csv')", "from lbj.data import read_csv"),
        ("discrete A(str x) <- { break }", "'break' outside loop"),
        ("discrete% A(str x) <- { sense x : }", "the value is missing"),
    ],
)
def test_likely_slips_get_plain_words(project, spec, message):
    assert message in project.fail(spec)


def test_a_missing_spec_is_named(project):
    result = project.lbjc("check", "nowhere.lbj")
    assert result.status == 1
    assert result.err.startswith("nowhere.lbj:1:1: error: the spec cannot be read: No such file")
