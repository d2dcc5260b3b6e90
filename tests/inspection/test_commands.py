import json
import os
import shutil
import subprocess
import sys

import pytest
from support import MOOD

TEST = "read_csv(TEST)"


def lines(result):
    assert (result.status, result.err) == (0, "")
    return [json.loads(line) for line in result.out.splitlines()]


def test_test_gives_the_figures_of_the_build(tickets):
    (figures,) = lines(tickets.lbjc("test", "tickets.lbj", "--json"))
    assert {name: each["metrics"] for name, each in figures.items()} == tickets.metrics
    (one,) = lines(tickets.lbjc("test", "tickets.lbj", "FinalUrgency", "--json"))
    assert one["FinalUrgency"]["labels"][0] == pytest.approx(
        {"label": "high", "precision": 6 / 7, "recall": 1, "f1": 12 / 13, "support": 6}
    )
    local, final = (
        tickets.lbjc("test", "tickets.lbj", name, "--from", TEST).out for name in ("Urgency", "FinalUrgency")
    )
    assert "accuracy 0.7500" in local and "accuracy 0.9167" in final and final.startswith("label  precision")


def test_predict_gives_the_answers_of_the_application(tickets):
    spec = tickets.load("tickets_lbj")
    rows = list(spec.read_csv(spec.TEST))
    for name in ("Urgency", "FinalUrgency", "Policy", "Words"):
        answers = lines(tickets.lbjc("predict", "tickets.lbj", name, "--from", f"list({TEST}) * 50"))
        assert answers == [{"index": i, "prediction": getattr(spec, name)(row)} for i, row in enumerate(rows * 50)]
    first = lines(tickets.lbjc("predict", "tickets.lbj", "Team", "--from", TEST, "--top", 2))[0]
    assert first["top"] == [list(pair) for pair in spec.Team.top(rows[0], 2)]
    first = lines(tickets.lbjc("predict", "tickets.lbj", "Triage", "--from", TEST))[0]
    assert [each["value"] for each in first["prediction"]] == ["security", "high"] and first["optimal"]


def test_they_use_the_package_as_it_was_built_and_say_when_it_is_stale(project):
    project.write("a/spec.lbj", 'param WORD = "default"\ndiscrete Word(int n) <- { return WORD + open("x.txt").name }')
    project.write("x.txt", "")
    project.report("-DWORD=given", "-o", "out", name="a/spec.lbj")
    command = "predict", "a/spec.lbj", "Word", "--from", "[0]"
    assert lines(project.lbjc(*command))[0]["prediction"] == "givenx.txt"
    shutil.rmtree(project.folder / "a" / ".lbjc")
    project.write("a/new_module.py", "")
    assert "has not been built" in project.lbjc(*command).err
    assert lines(project.lbjc(*command, "-o", "out"))
    project.write("a/spec.lbj", "no longer a spec")
    result = project.lbjc(*command, "-o", "out")
    assert "warning: spec_lbj is stale: spec.lbj changed" in result.err and "givenx.txt" in result.out


def test_changed_data_makes_it_stale_and_another_specs_edit_does_not(tickets):
    tickets.write("outer.lbj", "from tickets_lbj import Team")
    tickets.report(name="outer.lbj")
    tickets.write("outer.lbj", "from tickets_lbj import Urgency")
    assert tickets.lbjc("test", "tickets.lbj").err == ""
    tickets.write("data/train.csv", "")
    assert "data/train.csv changed" in tickets.lbjc("test", "tickets.lbj").err


def test_in_a_pipe_each_line_is_answered_at_once_and_only_answers_come_out(project):
    project.build(MOOD.replace("{ senseall", "{ print('noise'); senseall"))
    command = [sys.executable, "-m", "lbjc", "predict", "spec.lbj", "Mood", "--from"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "-"], **pipes) as process:
        print('["awful"]', file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline()) == {"index": 0, "prediction": "down"}
        out, err = process.communicate("\nnot json\n", timeout=60)
    assert (process.returncode, out) == (1, "") and "noise" in err and "Line 3 of standard input" in err

    with subprocess.Popen([*command[:-2], "Label", "--from", "iter(lambda: DATA[0], None)"], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (141, "")


def test_a_fault_names_the_specs_line_and_the_object(tickets):
    result = tickets.lbjc("predict", "tickets.lbj", "Team", "--from", f"[*{TEST}] * 50 + [{{}}]")
    assert result.status == 1 and result.err.startswith("tickets.lbj:15:37: error: KeyError: 'text'")
    assert "Team was given example 601, {}" in result.err
    assert "nowhere.csv" in tickets.lbjc("test", "tickets.lbj", "--from", "read_csv('nowhere.csv')").err
    assert "read_csv('data/test.csv')" in tickets.lbjc("test", "tickets.lbj", "--from", "data/test.csv").err


def test_a_constrained_classifier_borrows_data_and_keeps_its_own_gold_values(project):
    project.build(
        MOOD
        + """
    discrete Other(tuple x) <- learn Label using Words from DATA testFrom DATA[:3] end
    discrete Up(tuple x) <- { return "up" }
    inference Cheer head list xs {
        tuple x { return [x] }
        subjectto { forall (x in xs) Mood(x) :: "up"; }
        testFrom [DATA[:2]]
    }
    discrete Plain(tuple x) <- Cheer(Mood)
    discrete Own(tuple x) labeledby Up <- Cheer(Mood)
    discrete Unmentioned(tuple x) <- Cheer(Other)
    """
    )
    for name, expected in {"Plain": (2, 0.5), "Own": (2, 1), "Unmentioned": (3, 1)}.items():
        found = lines(project.lbjc("test", "spec.lbj", name, "--json"))[0][name]
        assert (found["count"], found["metrics"]["accuracy"]) == expected


def test_standard_input_is_utf_8_whatever_the_locale(project):
    project.build("discrete Size(str x) <- { return len(x) }")
    command = [sys.executable, "-m", "lbjc", "predict", "spec.lbj", "Size", "--from", "-"]
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, input='"café"\n'.encode(), capture_output=True, env=environment, check=True)
    assert json.loads(done.stdout)["prediction"] == 4
