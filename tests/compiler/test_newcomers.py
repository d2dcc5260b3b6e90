"""Each likely mistake gets a message that says how to mend it."""

import os
import subprocess
import sys

import pytest
from support import MOOD

import lbj

LEARN = "discrete A(tuple x) <- learn "


@pytest.mark.parametrize(
    ("mistake", "mend"),
    [
        ("def helper(x):\n  return x", "inside `python { ... }`"),
        ("TRAIN = 'a.csv'", "write `param TRAIN = ...`"),
        ("param N: int = 3", "`param N = ...`, with no type"),
        ('"""Docs."""', "/** ... */"),
        ("str Gold(tuple x) <- { return x[1] }", "is `discrete`"),
        ("float Size(tuple x) <- { return 1 }", "is `real`"),
        ("discrete A(tuple x) <- x[1]", "<- { return ... }"),
        ("discrete A(tuple x) <- return x[1]", "<- { return ... }"),
        (LEARN + '"team" using Words end', "a labeler is a classifier"),
        (LEARN + "Label with Words end", "features follow `using`"),
        (LEARN + "Label using [Words, Label] end", "join features with `,`"),
        (LEARN + "Label using Words + Label end", "join features with `,`"),
        (LEARN + "Label using Words from DATA 10 epochs end", "`from DATA 10 rounds`"),
        (LEARN + "Label using Words from DATA rounds=10 end", "`from DATA 10 rounds`"),
        (LEARN + "Label using Words from DATA {1, 2} rounds end", "{{1, 2}}"),
        (LEARN + "Label using Words with Perceptron() end", "MulticlassPerceptron"),
        (LEARN + "Label using Words from DATA normalizedby Shift([1]) end", "for each of 'down', 'up'"),
        (
            "discrete% A(tuple x) <- learn { sense x[1] } using Words from DATA normalizedby Shift([1, 2]) end",
            "Use a function of (0, score)",
        ),
        ("real A(tuple x) <- learn { return '3' } using Words from DATA end", "float("),
        (LEARN + "{ return x[:1][0].split() } using Words from DATA end", "return one value"),
        (LEARN + "Label using { sense x[0].strip } from DATA end", "Call it"),
        (LEARN + "Label using { sense (w for w in x) } from DATA end", "senseall"),
        ("discrete% A(tuple x) <- { sence x[0] }", "did you mean `sense`"),
        ("discrete% A(tuple x) <- { senseall re.findall('a', x[0]) }", "add `import re`"),
        ("inference I (tuple x) { subjectto { } }", "`inference I head tuple x { ... }`"),
        ("inference I head tuple x { subject to { out Mood(x); } }", "`subjectto`"),
        ("inference I head tuple x { subjectto { } }\n    testFrom DATA", "inside its braces"),
        ("inference I head tuple x { subjectto { } }\n    discrete A(tuple x) <- I(Mood(x))", "write `I(Mood)`"),
        ('constraint C(tuple x) { Mood(x) : "up" => true; }', "write `::`"),
        ('constraint C(tuple x) { true implies Mood(x) :: "up"; }', "write `=>`"),
        ("constraint C(tuple x) { Mood(x) :: up; }", 'write "up"'),
        ("from other import A", "from other_lbj import"),
        ("from lbjc.data import read_csv", "`lbj.data`"),
        ("param S = {{1, 2}}", "{{*S}}"),
        ("table T = {1: 2}\n    param N = len(T)", "before the build has made it"),
    ],
)
def test_in_a_spec(project, mistake, mend):
    project.write("other.lbj", "")
    assert mend in project.fail(f"{MOOD}    {mistake}")


def test_on_the_command_line(project):
    project.build(
        MOOD + "    inference I head tuple x { subjectto { out Mood(x); } }\n    discrete F(tuple x) <- I(Mood)"
    )
    for arguments, mend in {
        "build spec": "did you mean `spec.lbj`?",
        "test Mood spec.lbj": "spec.lbj",
        "explain spec.lbj I --from DATA": "it has: Words, Label, Mood, F",
        "predict spec.lbj F --from DATA --top 2": "name `Mood`",
        "predict spec.lbj Mood --from 'a.csv'": "check what --from gives",
    }.items():
        assert mend in project.lbjc(*arguments.split()).err.partition("hint:")[2]
    assert "on 2 examples" in project.lbjc("test", "spec.lbj", "--from", "DATA[:2]", "Mood").out


@pytest.mark.parametrize("stream", [0, 1, 2])
def test_a_closed_stream_is_an_empty_one(project, stream):
    project.build(MOOD)
    command = [sys.executable, "-m", "lbjc", "predict", "spec.lbj", "Mood", "--from", "-"]
    done = subprocess.run(command, input=b"", capture_output=True, preexec_fn=lambda: os.close(stream), timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


def test_in_an_application(project):
    spec = project.build(MOOD)
    for method in (spec.Mood.test, spec.Mood.train, spec.Mood.batch):
        with pytest.raises(lbj.LbjError, match="an iterable of objects"):
            method("spec.lbj")


def test_a_head_that_is_refilled_is_solved_again(project):
    spec = project.build(
        """
        discrete Word(dict x) <- scores { return {x["word"]: 1} }
        inference Free head dict x { subjectto { out Word(x); } }
        discrete Final(dict x) <- Free(Word)
        """
    )
    reused = {}
    for word in "abc":
        reused["word"] = word
        assert (spec.Final(reused) if word != "c" else spec.Final.batch([reused])[0]) == word
