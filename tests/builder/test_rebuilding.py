"""After any edits the result equals a clean build's, and nothing else is redone."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lbjc.builder.steps import testing, training
from lbjc.builder.tracking import shortcut
from lbjc.builder.tracking.planning import PENDING, Record, reasons

SPEC = """
from lbj.data import Row, read_csv
from shapes import shape
import lexicons

param DATA = Path("data.csv")
param SIZE = 2

python {
    def prefix(word):
        return word[:SIZE]

    def suffix(word):
        return word[-1:]

    STOP = {"the"}
    STOP.add("an")
}

discrete Label(Row r) <- { return r["label"] }
discrete% Prefixes(Row r) <- { senseall [prefix(w) for w in r["text"].split() if w not in STOP] }
discrete% Shapes(Row r) <- { senseall [shape(w) + suffix(w) for w in r["text"].split()] }
discrete% Known(Row r) <- { senseall [w in lexicons.load("words.txt") for w in r["text"].split()] }

discrete A(Row r) <- learn Label using Prefixes from read_csv(DATA) 3 rounds testFrom read_csv("test.csv") end
discrete B(Row r) <- learn Label using Shapes with MulticlassPerceptron(margin=1) from read_csv(DATA) end
discrete C(Row r) <- learn Label using Known from read_csv("other.csv") end
discrete D(Row r) <- learn Label using Known, A from read_csv("other.csv") end

inference M head Row r { subjectto { A(r) !: "x" \\/ B(r) :: "x"; } testFrom read_csv("test.csv") }
"""
TABLE = "text,label\nthe Cat sat,x\nan old dog,y\nA cab ran,x\nthe door,y\n"
FILES = {
    "spec.lbj": SPEC,
    "shapes.py": "from cases import case\n\ndef shape(word):\n    return case(word)\n",
    "cases.py": "def case(word):\n    return 'U' if word[0].isupper() else 'l'\n",
    "lexicons.py": "import functools\n\n@functools.cache\ndef load(path):\n    return open(path).read().split()\n",
    "words.txt": "dog door",
    **dict.fromkeys(["data.csv", "other.csv", "test.csv"], TABLE),
}
# Each edit swaps two texts in a file, and may make these learners run. Those after a space follow from them.
EDITS = [
    ("spec.lbj", "SIZE = 2", "SIZE = 1", "A D"),
    ("spec.lbj", "word[:SIZE]", "word[1:SIZE + 1]", "A D"),
    ("spec.lbj", "word[-1:]", "word[-2:]", "B"),
    ("spec.lbj", 'add("an")', 'add("old")', "A D"),
    ("spec.lbj", "3 rounds", "4 rounds", "A D"),
    ("spec.lbj", "margin=1", "margin=3", "B"),
    ("spec.lbj", "Known, A from", "A from", "D"),
    ("spec.lbj", 'B(r) :: "x"', 'B(r) :: "y"', ""),
    ("spec.lbj", "\nparam SIZE", "\n// why\n\nparam  SIZE", ""),
    ("spec.lbj", "(word):\n", "(word):  # why\n", ""),
    ("cases.py", "'l'", "word[0]", "B"),
    ("cases.py", "def case", "# why\ndef  case", ""),
    ("words.txt", "dog", "sat", "CD"),
    ("data.csv", "cab", "dab", "AB D"),
    ("other.csv", "door", "dool", "CD"),
    ("test.csv", "old", "odd", ""),
]


@pytest.fixture
def built(project):
    for name, text in FILES.items():
        project.write(name, text)
    project.report()
    return project


def edit(name, old, new):
    """Keeps the file's time, as a quick edit may."""
    path, status = Path(name), Path(name).stat()
    text = path.read_text()
    assert old in text or new in text
    path.write_text(
        text.replace(new, old) if new in text and (old not in text or old in new) else text.replace(old, new)
    )
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def ran(project, *options):
    steps = project.report(*options)["steps"]
    return {f"{step['name']} {step['stage']}": step["reason"] for step in steps if step["ran"]}


@settings(max_examples=15)
@given(st.lists(st.lists(st.sampled_from(EDITS), min_size=1, max_size=2), min_size=1, max_size=3))
def test_random_edits_equal_a_clean_build_and_leave_other_learners_alone(built, rounds):
    for edits in rounds:
        for name, old, new, _ in edits:
            edit(name, old, new)
        report = built.report()
        trained = {step["name"] for step in report["steps"] if step["ran"] and step["stage"] != "test"}
        assert trained <= set("".join(affected for *_, affected in edits))
    shutil.rmtree("clean", ignore_errors=True)
    for name in FILES:
        built.write(f"clean/{name}", Path(name).read_text())
    clean = built.report(name="clean/spec.lbj")
    assert built.models() == built.models("clean/spec_lbj")
    assert (report["metrics"], report["statements"]) == (clean["metrics"], clean["statements"])
    assert Path("spec_lbj/__init__.py").read_text() == Path("clean/spec_lbj/__init__.py").read_text()
    shutil.rmtree("clean")


@pytest.mark.parametrize(("name", "old", "new", "affected"), EDITS)
def test_each_edit_reruns_what_it_reaches_and_names_its_file(built, name, old, new, affected):
    edit(name, old, new)
    steps = {step: reason for step, reason in ran(built).items() if not step.endswith("test")}
    direct = set(affected.partition(" ")[0])
    assert direct <= {step[0] for step in steps} <= set(affected)
    assert name == "spec.lbj" or all(f"{name} changed" in steps[f"{learner} extract"] for learner in direct)


def test_a_new_parameter_skips_extraction(built):
    edit("spec.lbj", "margin=1", "margin=0")
    assert ran(built) == {"B train": "its learner changed", "M test": "the model of B changed"}


def test_a_step_whose_output_is_unchanged_stops_the_cascade(built):
    edit("spec.lbj", "word[-1:]", "word[len(word) - 1:]")
    assert ran(built) == {"B extract": "suffix changed", "M test": "suffix changed"}


def test_touching_reordering_and_moving_run_nothing(built):
    lines = SPEC.split("\n")
    built.write("spec.lbj", "\n".join([*reversed(lines[-7:]), *lines[:-7]]))
    for name in FILES:
        Path(name).touch()
    assert ran(built) == {}
    shutil.copytree(".", built.folder.with_name("moved"))
    report = built.report(name=built.folder.with_name("moved") / "spec.lbj")
    shutil.rmtree(built.folder.with_name("moved"))
    assert not any(step["ran"] for step in report["steps"]) and len(report["steps"]) == 10


def test_a_build_with_no_change_loads_neither_the_compiler_nor_numpy_and_says_the_same(built):
    built.write("spec.lbj", SPEC + "discrete Odd(Unknown x) <- { return 1 }")
    script = "import sys; from lbjc.cli.main import main; main(['build', 'spec.lbj']); print('numpy' in sys.modules)"
    first, second = built.python("-c", script), built.python("-c", script)
    assert (first.out.replace("True\n", "False\n"), first.err) == (second.out, second.err) and "warning" in second.err
    assert second.out.endswith("False\n")
    shutil.rmtree("spec_lbj/models")
    assert ran(built) == {} and len(built.models()) == 4


LEARNERS = """
    discrete A(str x) <- learn { return x } using { senseall first() } from ["a", "b"] end
    discrete B(str x) <- learn { return x } using { senseall second() } from ["a", "b"] end
"""


@pytest.mark.parametrize(
    ("code", "module", "affected"),
    [
        ("from words import first, second", "W = open('a').read().split()\nfirst = second = lambda: W", "AB"),
        (
            "python {\n def read(p):\n  return open(p).read().split()\n X = read('a')\n Y = read('b')\n"
            " first = lambda: X\n second = lambda: Y\n}",
            "",
            "A",
        ),
        (
            "from words import read\npython { X = read('a'); Y = read('a'); first = lambda: X; second = lambda: Y }",
            "import functools\n@functools.cache\ndef read(p):\n return open(p).read().split()",
            "AB",
        ),
        (
            "python {\n X = []\n def fill():\n  X.extend(open('a').read().split())\n fill()\n"
            " first = lambda: X\n second = lambda: [1]\n}",
            "",
            "A",
        ),
        ("resource R = 'a'\npython { first = lambda: [1]; second = lambda: R.read_text().split() }", "", "B"),
    ],
)
def test_files_read_while_importing(project, code, module, affected):
    for name, text in {"a": "one", "b": "one", "words.py": module, "spec.lbj": code + LEARNERS}.items():
        project.write(name, text)
    project.report()
    project.write("a", "two")
    assert {step: why for step, why in ran(project).items() if "extract" in step} == {
        f"{name} extract": "a changed" for name in affected
    }


READ = "open('a').read().split()"


@pytest.mark.parametrize(
    ("code", "module"),
    [
        (
            f"import words\npython {{ X = []; words.fill(into=X, items={READ}) }}",
            "def fill(into, items): into += items",
        ),
        (f"from words import put, X\npython {{ put({READ}) }}", "X = []\nput = X.extend"),
        (
            f"from words import keep, X\npython {{\n @keep\n def f(items={READ}): return items\n}}",
            "X = []\ndef keep(f): X.extend(f())",
        ),
        (f"python {{ X = [1]; size = X.__iadd__({READ}) }}", ""),
        (f"python {{\n X = []\n for each, _ in [(X, 1)]:\n  each.extend({READ})\n}}", ""),
        (f"python {{ X = [[1]]; inner = X[0]; inner[:] = {READ} }}", ""),
        ("import importlib\npython { X = importlib.import_module('words').X }", f"X = {READ}"),
        (
            "import functools, words\npython { load = functools.cache(words.read); Y = load(); X = load() }",
            f"def read(): return {READ}",
        ),
    ],
)
def test_the_ways_in_which_top_level_code_changes_an_object(project, code, module):
    learner = '\ndiscrete A(str x) <- learn { return x } using { sense str(X) } from ["a", "b"] end'
    for name, text in {"a": "one", "words.py": module, "spec.lbj": code + learner}.items():
        project.write(name, text)
    project.report()
    project.write("a", "two")
    assert ran(project) == {"A extract": "a changed", "A train": "its examples changed"}


def test_a_step_never_sees_the_random_state_that_another_left(project):
    learner = (
        "discrete {}(int n) <- learn {{ return n % 2 }} using {{ sense n }} from random.sample(range(99), 9) end\n"
    )
    project.build(
        "import random\nparam SEED = 1\npython { random.seed(SEED) }\n" + learner.format("A") + learner.format("B")
    )
    spec = project.load()
    assert set(map(len, [spec.A.lexicon, spec.B.lexicon])) == {9}
    assert [name[1:] for name in spec.A.lexicon] == [name[1:] for name in spec.B.lexicon]
    assert ran(project, "-DSEED=2")["B extract"] == "SEED changed"


def test_a_spec_that_a_helper_imports(project):
    project.write("base.lbj", "discrete Pre(str x) <- { return x }")
    project.write("helper.py", "from base_lbj import Pre as feature")
    project.build(
        "import helper\nfrom base_lbj import Pre\ndiscrete B(str x) <- Pre\n"
        'discrete A(str x) <- learn { return x } using { sense helper.feature(x) } from ["a", "b"] end'
    )
    edit("base.lbj", "return x", "return x * 2")
    assert ran(project)["A extract"] == "base_lbj.Pre changed"


def test_a_folder_that_gains_a_file_and_a_file_that_appears(project):
    project.write("texts/a", "")
    code = """
    python {
        def first():
            return [path.name for path in Path("texts").iterdir()]

        def second():
            try:
                return open("optional").read().split()
            except OSError:
                return [1]
    }"""
    project.build(code + LEARNERS)
    project.write("texts/b", "")
    assert ran(project)["A extract"] == "the folder texts changed"
    project.write("optional", "x")
    assert set(ran(project)) == {"B extract", "B train"}


def test_depends_and_params_are_read_at_every_build(project, monkeypatch):
    spec = """
        import os
        param N = os.environ["N"]
        discrete A(str x) <- learn { return x } using { sense N } from ["a", "b"] end
        discrete B(str x) <- learn { return x } using { sense x } from ["a", "b"]
            depends [os.environ["V"], Path("db")] end
    """
    monkeypatch.setenv("N", "1"), monkeypatch.setenv("V", "1")
    project.build(spec)
    monkeypatch.setenv("N", "2")
    assert ran(project)["A extract"] == "N changed"
    monkeypatch.setenv("V", "2")
    assert ran(project) == dict.fromkeys(["B extract", "B train"], "its `depends` value changed")
    project.write("db", "new")
    assert ran(project)["B train"] == "db changed"


def test_another_specs_model_and_an_installed_packages_version(project, monkeypatch):
    project.write("site-packages/tool.py", "N = 1")
    project.write("site-packages/tool-1.0.dist-info/METADATA", "Name: tool\nVersion: 1.0")
    monkeypatch.syspath_prepend(project.folder / "site-packages")
    project.write("base.lbj", 'discrete A(str x) <- learn { return x } using { sense x } from ["a", "b"] end')
    project.build(
        """
        import tool
        from base_lbj import A
        discrete B(str x) <- learn { return x } using A from ["a", "b"] end
        discrete C(str x) <- learn { return x } using { sense tool.N } from ["a", "b"] end
        """
    )
    edit("base.lbj", '"b"]', '"c"]')
    assert ran(project)["B extract"] == "the model of base_lbj.A changed"
    shutil.rmtree("site-packages/tool-1.0.dist-info")
    project.write("site-packages/tool-2.0.dist-info/METADATA", "Name: tool\nVersion: 2.0")
    assert ran(project) == {"C extract": "the version of tool changed"}
    sys.modules.pop("tool", None)


def test_learners_in_a_cycle_follow_the_models_that_they_really_call(project):
    project.build(
        """
        discrete A(int n) cached <- learn { return n } using { if n >= 0: sense B(n) } from range(3) end
        discrete B(int n) cached <- learn { return n } using { sense n; sense A(-1) if n > 5 else 0 } from [0, 1, 2] end
        """
    )
    edit("spec.lbj", "discrete A", "# why\ndiscrete  A")
    assert ran(project) == {}
    edit("spec.lbj", "[0, 1, 2]", "[0, 1]")
    assert ran(project)["A extract"] == "the model of B changed"


def test_an_upgrade_retrains_only_if_training_changed(built, monkeypatch):
    for module in (shortcut, testing):
        monkeypatch.setattr(module, "lbjc_identity", lambda: "newer")
    assert ran(built) == {"A test": "lbjc changed", "M test": "lbjc changed"}
    monkeypatch.setattr(shortcut, "lbjc_identity", lambda: "newest")
    monkeypatch.setattr(training, "TRAINING_VERSION", 0)
    assert ran(built) == {f"{name} train": "lbjc's training changed" for name in "ABCD"}


def test_a_dry_run_and_the_graph_say_what_is_stale_and_write_nothing(built):
    def files():
        return {path: path.read_bytes() for path in built.folder.rglob("*") if path.is_file()}

    edit("spec.lbj", "3 rounds", "4 rounds")
    before = files()
    stale = {
        f"{step['name']} {step['stage']}": step["reason"]
        for step in built.report("--dry-run")["steps"]
        if "stale" in step
    }
    assert stale["A train"] == "its rounds changed" and stale["D extract"] == "the model of A may change"
    assert "A extract" not in stale and "C train" not in stale
    assert "A <- DATA, Label, Prefixes\n    stale train: its rounds changed" in built.lbjc("graph", "spec.lbj").out
    assert '"A" -> "D";' in built.lbjc("graph", "spec.lbj", "--format", "dot").out
    assert files() == before


def test_force_runs_every_step(built):
    assert set(ran(built, "--force").values()) == {"--force was given"} and len(ran(built, "--force")) == 10


def test_a_damaged_cache_is_rebuilt(built):
    models = built.models()
    for number, path in enumerate(sorted(Path(".lbjc/spec_lbj").iterdir())):
        path.write_bytes([b"", path.read_bytes()[:-3], path.read_bytes() + b" "][number % 3])
    assert len(ran(built)) == 10 and built.models() == models


def test_clean_removes_only_what_lbjc_wrote(built):
    built.python("-c", "import spec_lbj")
    built.write("spec_lbj/models/mine", "")
    built.write("spec.lbj", "does not parse")
    assert built.lbjc("clean", "spec.lbj").status == 0
    assert [path.as_posix() for path in Path("spec_lbj").rglob("*")] == ["spec_lbj/models", "spec_lbj/models/mine"]
    assert not Path(".lbjc").exists() and all(Path(name).exists() for name in FILES)


@pytest.mark.parametrize("fault", ["os._exit(9)", "raise OSError(28, 'No space left on device')"])
def test_a_build_that_dies_at_any_write_leaves_a_whole_package_and_its_finished_steps(project, fault):
    spec = 'discrete A(str x) <- learn { return x } using { sense x } from ["a", "b"] end'
    script = f"""
        import os, sys
        from lbjc.cli.main import main
        left, replace = int(sys.argv[1]), os.replace
        def counted(*arguments):
            global left
            left -= 1
            if left < 0:
                {fault}
            replace(*arguments)
        os.replace = counted
        main(["build", "spec.lbj"])
        print("finished" * (left >= 0))
    """
    seen = set()
    for writes in range(20):
        project.build(spec)
        project.write("spec.lbj", spec.replace("return x", "return x.upper()").replace("sense x", "sense x * 2"))
        result = project.python("-c", script, writes)
        seen.add("".join(project.load().A.batch("ab")))
        assert ("A extract" in ran(project)) == (writes < 2) and "Traceback" not in result.err
        assert project.load().A("b") == "B" and len(project.models()) == 1
        if "finished" in result.out:
            break
    assert seen == {"ab", "AB"} and "finished" in result.out


def test_two_builds_take_turns(project):
    project.write(
        "spec.lbj",
        """
        import time
        discrete A(str x) <- learn { time.sleep(0.3); return x } using { sense x } from ["a", "b"] end
        """,
    )
    script = """
        import subprocess, sys
        command = [sys.executable, "-m", "lbjc", "build", "spec.lbj", "--json"]
        sys.exit(sum(build.wait() for build in [subprocess.Popen(command) for _ in range(2)]))
    """
    result = project.python("-c", script)
    assert result.status == 0
    assert sorted(json.loads(line)["steps"][0]["ran"] for line in result.out.splitlines()) == [False, True]


def test_planning_gives_its_reasons():
    record = Record({"name:p.Words": "1", "own:rounds": "3"}, {"file:a": "1"}, "", "")

    def why(ingredients, file="1"):
        return reasons(record, ingredients, {"file:a": file}, "p")

    assert why(record.ingredients) == []
    assert why({"name:p.Words": PENDING, "own:rounds": "3"}, "2") == ["a changed", "Words may change"]
    assert why({"own:rounds": "3"}) == ["it no longer uses Words"]
    assert why({**record.ingredients, "model:p.B": "1"}) == ["it now uses the model of B"]


def test_links_that_lead_in_a_circle_are_left_out(project):
    project.write("r/words.txt", "a")
    for name in "ab":
        (project.folder / "r" / name).symlink_to(".")
    spec = project.build("""
        resource Words = "r"
        discrete Same(str s) <- learn { return s } using { return s } from ["a", "b"] depends "r" end
    """)
    assert [each.name for each in spec.Words.iterdir()] == ["words.txt"]
