import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import MOOD, TEXTS

import lbj


def test_a_build_prints_its_steps_and_a_table_of_labels(project):
    project.write("spec.lbj", MOOD)
    result = project.lbjc("build", "spec.lbj")
    assert (result.status, result.err) == (0, "")
    assert "4 examples, 6 features, 2 labels" in result.out and "Mood: accuracy 1.0000" in result.out
    assert ["up", "1.0000", "1.0000", "1.0000", "2"] in [line.split() for line in result.out.splitlines()]


def test_json_is_all_that_standard_output_holds(project):
    project.write("spec.lbj", MOOD + "    import os\n    python { print('noise'); os.system('echo more noise') }")
    result = project.python("-m", "lbjc", "build", "spec.lbj", "--json")
    report = json.loads(result.out)
    assert [(step["name"], step["stage"], step["ran"]) for step in report["steps"]] == [
        ("Mood", stage, True) for stage in ("extract", "train", "test")
    ]
    assert report["metrics"]["Mood"]["accuracy"] == 1 and result.err.startswith("noise\nmore noise\n")


@pytest.mark.parametrize("arguments", [[], ["build"], ["build", "a.lbj", "-D", "N"], ["compile", "a.lbj"]])
def test_wrong_usage_exits_with_two(project, arguments):
    result = project.lbjc(*arguments)
    assert (result.status, result.out) == (2, "") and "usage:" in result.err


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_progress_bars_and_colour(project, no_color):
    import pty
    import termios

    project.write("spec.lbj", MOOD + "    discrete A(Unknown x) <- { return 1 }")
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    environment = {**os.environ, "NO_COLOR": no_color, "TERM": "xterm"}
    command = [sys.executable, "-m", "lbjc", "build", "spec.lbj"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment, check=True)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), open(reader, "rb", buffering=0) as screen:  # noqa: PTH123 (a descriptor)
        while chunk := screen.read(4096):
            shown += chunk
    assert b"Mood: extract" in shown and b"Mood: train" in shown
    assert (b"\x1b[1;33m" in shown) == (not no_color)


@pytest.mark.parametrize(
    ("source", "message"),
    [("iter([])", "the data has no objects"), ('[("a", None)]', "None for all 1"), ('"a.csv"', "iterable of objects")],
)
def test_no_examples_is_an_error_and_nothing_is_written(project, source, message):
    shown = project.fail(TEXTS + f"discrete M(tuple x) <- learn Label using Words\nfrom {source} end")
    assert shown.startswith("spec.lbj:7:") and message in shown
    assert not Path("spec_lbj").exists()


def test_a_generator_gets_all_its_rounds(project):
    spec = project.build(
        TEXTS
        + """
    discrete Once(tuple x) <- learn Label using Words from DATA 1 rounds end
    discrete Listed(tuple x) <- learn Label using Words from DATA 10 rounds end
    discrete Streamed(tuple x) <- learn Label using Words from (row for row in DATA) end
    """
    )
    assert spec.Streamed.scores(("good",)) == spec.Listed.scores(("good",)) != spec.Once.scores(("good",))


def test_unlabelled_examples_are_skipped_and_counted(project):
    project.write("spec.lbj", MOOD.replace("DATA = [", 'DATA = [("what", None), '))
    assert project.lbjc("build", "spec.lbj").out.count("1 unlabelled skipped") == 2


def test_a_failed_build_leaves_the_last_good_package(project):
    project.build(MOOD)
    project.fail(MOOD.replace("x[0].split()", "x[5]"))
    assert project.load().Mood(("good",)) == "up"


def test_a_running_application_never_pairs_old_code_with_a_new_model(project):
    old = project.build(MOOD)
    new = project.build(MOOD.replace("x[0].split()", "x[0].upper().split()"))
    with pytest.raises(lbj.ModelError, match="restart the process"):
        old.Mood(("good",))
    assert new.Mood(("good",)) == "up" and len(project.models()) == 1


def test_a_quick_edit_of_the_same_size_is_not_hidden_by_bytecode(project):
    for number in range(3):
        project.build(f"param N = {number}")
        assert project.python("-c", "import spec_lbj; print(spec_lbj.N)").out == f"{number}\n"


def test_no_train_keeps_models_only_while_they_still_fit(project):
    project.build(MOOD)
    assert project.build(MOOD, "--no-train").Mood(("good",)) == "up"
    with pytest.raises(lbj.NotTrained):
        project.build(MOOD.replace("split()", "upper().split()"), "--no-train").Mood(("good",))


def test_a_users_files_are_never_replaced_or_removed(project):
    project.build(MOOD)
    kept = project.write("spec_lbj/models/notes.txt", "mine")
    project.build("param A = 1")
    assert kept.read_text() == "mine"
    project.write("other.py", "mine = 1")
    assert "other.py is in the way" in project.fail("package other")


def test_any_classifier_with_gold_values_can_be_tested_by_the_build(project):
    spec = (
        MOOD
        + """
    discrete Cheerful(tuple x) labeledby Label <- { return "up" } testFrom DATA[:3]
    discrete Scored(tuple x) labeledby Label <- scores { return {"down": 1} } testFrom DATA[:1]
    inference Never head tuple x { subjectto { Mood(x) :: "down"; } }
    discrete Sad(tuple x) <- Never(Mood) testFrom DATA
    """
    )
    project.build(spec)
    accuracies = {name: figures["accuracy"] for name, figures in project.metrics.items()}
    assert accuracies == {"Mood": 1, "Cheerful": 2 / 3, "Scored": 0, "Sad": 0.5}
    project.write("spec.lbj", spec.replace("DATA[:3]", "DATA[:2]"))
    assert [step["name"] for step in project.report()["steps"] if step["ran"]] == ["Cheerful"]
    project.write("spec.lbj", spec.replace("{ return x[1] }", '{ return x[1] if x[0] != "bad poor" else None }'))
    assert project.report()["metrics"]["Sad"]["accuracy"] == 1 / 3


def test_a_test_without_gold_values_is_refused(project):
    assert "add `labeledby Gold`" in project.fail(TEXTS + "    discrete A(tuple x) <- { return 1 } testFrom DATA")
