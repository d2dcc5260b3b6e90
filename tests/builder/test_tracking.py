"""What a build sees of its inputs, and what it does where it cannot see."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest

import lbj
from lbjc import paths

LEARNER = '\ndiscrete {}(str x) <- learn {{ return x }} using {{ sense {} }} from ["a", "b"] {} end'
CHILD = "subprocess.check_output([sys.executable, '-S', '-c', 'print(1)'], text=True)"


def learner(name, feature, clause=""):
    return LEARNER.format(name, feature, clause)


def extracted(project, **options):
    steps = project.report(**options)["steps"]
    return {step["name"]: step["reason"] for step in steps if step["ran"] and step["stage"] in ("extract", "compute")}


@pytest.mark.parametrize(
    ("code", "reaches_all"),
    [
        ("X = [word.upper() for word in '@'.split()]", False),
        ("X = re.compile('@')", False),
        ("X = json.loads('\"@\"')", False),
        ("@functools.cache\ndef X(): return helper.f('@')", False),
        ("class X:\n    def __init__(self): self.word = '@'", False),
        ("class K:\n    def __init__(self): self.word = '@'\nX = K().word", False),
        ("X = random.Random('@').random()", False),
        ("X = random.seed('@')", True),
        ("X = helper.f('@')", True),
        ("def X(): pass\nX.word = '@'", True),
        ("X = 1\n@helper.f\ndef other(): return '@'", True),
    ],
)
def test_a_statement_counts_for_every_step_only_if_it_could_reach_beyond_its_names(project, code, reaches_all):
    def write(word):
        block = "".join(
            f"    {line}\n" for line in code.replace("'@'", f"'{word}'").replace('"@"', f'"{word}"').split("\n")
        )
        used = "python { def unused(): return re, json, functools, helper, random }"
        project.write(
            "spec.lbj",
            f"import re, json, functools, helper, random\n{used}\npython {{\n{block}}}"
            + learner("A", "X is None")
            + learner("B", "x"),
        )

    project.write("helper.py", "def f(x): return x")
    write("one")
    project.report()
    write("two")
    assert set(extracted(project)) == ({"A", "B"} if reaches_all else {"A"})


@pytest.mark.parametrize(
    ("module", "affected"),
    [
        ("import state\nstate.WORD = '@'", "AB"),
        ("from state import WORDS\nWORDS.append('@')", "AB"),
        ("import state\nOWN = ['@']\nif __name__ == '__main__':\n    state.WORD = 1", "A"),
    ],
)
def test_a_module_that_changes_another_as_it_is_imported(project, module, affected):
    project.write("state.py", "WORD, WORDS = '', []")
    project.write("patch.py", module.replace("@", "one"))
    project.build("import patch, state" + learner("A", "patch.__name__") + learner("B", "state.WORD"))
    project.write("patch.py", module.replace("@", "two"))
    assert extracted(project) == dict.fromkeys(affected, "patch.py changed")


@pytest.mark.parametrize("feature", ["globals()['N']", "eval('N')", "bump()", "K.N"])
def test_a_name_that_is_reached_in_a_roundabout_way(project, feature):
    code = "python {\n    N = 1\n    def bump():\n        global N\n        N += 1\n    class K:\n        N = N\n}"
    project.build(code + learner("A", feature))
    project.write("spec.lbj", code.replace("N = 1", "N = 2") + learner("A", feature))
    assert "N changed" in extracted(project)["A"]


def test_an_environment_variable_counts_and_stays_out_of_the_package(project, monkeypatch):
    monkeypatch.setenv("LBJ_TEST_WORD", "one")
    project.build("import os" + learner("A", "os.getenv('LBJ_TEST_WORD')") + learner("B", "x"))
    assert extracted(project) == {}
    monkeypatch.delenv("LBJ_TEST_WORD")
    assert extracted(project) == {"A": "the environment variable LBJ_TEST_WORD changed"}
    assert "LBJ_TEST_WORD" not in Path("spec_lbj/lbjc.json").read_text()


def test_a_file_that_is_appended_to_and_then_read(project):
    project.write("log", "one")
    code = "python {\n    def read():\n        open('log', 'a').close()\n        return open('log').read()\n}"
    project.build(code + learner("A", "read()"))
    project.write("log", "two")
    assert extracted(project) == {"A": "log changed"}


def test_a_child_process_reruns_its_step_until_depends_says_what_it_reads(project):
    project.build("import subprocess, sys" + learner("A", CHILD) + learner("B", CHILD, "depends 1") + learner("C", "x"))
    assert extracted(project) == {"A": "lbjc cannot see what a child process reads"}
    warnings = project.lbjc("build", "spec.lbj").err
    assert "A uses a child process" in warnings and "B uses" not in warnings


def test_a_param_may_start_a_process_since_its_value_is_compared(project):
    project.build(f"import subprocess, sys\nparam REVISION = {CHILD}" + learner("A", "REVISION"))
    assert extracted(project) == {}


def test_a_connection_reruns_its_step(project):
    code = """import socket
python {
    def ask():
        with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
            return {"a": 1}
}
table T = ask()"""
    project.build(code)
    assert extracted(project) == {"T": "lbjc cannot see what a network connection reads"}


def test_a_library_that_reads_from_compiled_code(project, monkeypatch):
    project.write("site-packages/pyarrow.py", "def read(path): return 1")
    monkeypatch.syspath_prepend(project.folder / "site-packages")
    monkeypatch.delitem(sys.modules, "pyarrow", raising=False)
    project.write("a.parquet", "one")
    project.build(
        "import pyarrow" + learner("A", "pyarrow.read('a.parquet')") + learner("B", "pyarrow.read(x + '.pq')")
    )
    project.write("a.parquet", "two")
    assert extracted(project) == {"A": "a.parquet changed", "B": "lbjc cannot see what pyarrow reads"}


def test_a_project_that_is_reached_through_a_link(project):
    project.write("repo/word", "one")
    project.write("word", "decoy")
    text = 'param P = Path("../word")\nresource R = "../word"' + learner("A", "P.read_text()")
    project.write("repo/models/spec.lbj", text)
    Path("link").symlink_to("repo/models")
    project.report(name="link/spec.lbj")
    project.write("repo/word", "two")
    assert extracted(project, name="link/spec.lbj") == {"A": "../word changed"}
    script = "import spec_lbj as s; print(s.P.read_text(), s.R.read_text())"
    assert project.python("-c", script, PYTHONPATH=str(project.folder / "link")).out == "two two\n"
    assert paths.absolute("link/../word") == project.folder / "repo/word"


def test_a_package_in_a_linked_folder_finds_its_specs_files(project):
    project.write("word", "one")
    project.write("far/away/keep", "")
    Path("out").symlink_to("far/away")
    project.write("spec.lbj", 'param P = Path("word")')
    project.report("-o", "out")
    for folder in ("out", "far/away"):
        script = "import spec_lbj; print(spec_lbj.P.read_text())"
        assert project.python("-c", script, PYTHONPATH=str(project.folder / folder)).out == "one\n"


BASE = "discrete Word(str x) <- { return x.lower() }\ndiscrete Other(str x) <- { return 1 }"
USER = 'from base_lbj import Word\ndiscrete A(str x) <- learn { return x } using Word from ["a", "b"] end'


def test_no_package_switches_unless_all_can_be_written(project, monkeypatch):
    project.write("base.lbj", BASE)
    project.build(USER)
    project.write("base.lbj", BASE.replace("lower", "upper"))
    opened = Path.open

    def full(path, *arguments, **named):
        if path.parent.name == "spec_lbj" and path.name.startswith(".__init__"):
            raise OSError(28, "No space left on device")
        return opened(path, *arguments, **named)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", full)
        assert "No space left" in project.fail(USER)
    assert project.load().A.batch("ab") == ["a", "b"] and not list(project.folder.rglob("*.partial"))


def test_a_model_refuses_to_run_on_another_packages_new_features(project):
    project.write("base.lbj", BASE)
    project.build(USER)
    project.write("base.lbj", "// why\n" + BASE.replace("return 1", "return 2"))
    project.report(name="base.lbj")
    assert project.load().A("b") == "b"
    project.write("base.lbj", BASE.replace("lower", "upper"))
    project.report(name="base.lbj")
    with pytest.raises(lbj.ModelError, match=r"A was trained with another version of base_lbj\.Word\. Run `lbjc build"):
        project.load().A("b")
    assert project.build(USER).A("b") == "b"


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps old resources until `lbjc clean`")
def test_a_running_application_keeps_its_resources_until_it_ends(project):
    project.write("words/list", "cat")
    project.write("spec.lbj", 'resource R = "words"\ndiscrete Known(str x) <- { return (R / "list").read_text() }')
    project.report()
    script = "from spec_lbj import Known; print(flush=True); input(); print(Known(''))"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as app:
        app.stdout.readline()
        for word in ("dog", "eel"):
            project.write("words/list", word)
            project.report()
        assert app.communicate(b"\n")[0] == b"cat\n"
    gc.collect()
    project.report("--force")
    assert [path.read_text() for path in Path("spec_lbj/resources").rglob("list")] == ["eel"]


@pytest.mark.parametrize(
    "binders",
    [
        ("from one import word", "from two import word"),
        ("from one import *", "from two import *"),
        ("from one import word", "from two import *"),
        ("from one import word", "def word(): return 'two'"),
        ("from one import *", "def word(): return 'two'"),
    ],
)
def test_the_order_of_the_statements_that_bind_one_name(project, binders):
    for name in ("one", "two"):
        project.write(f"{name}.py", f"def word(): return {name!r}")
    for (first, second), last in ((binders, "two"), (binders[::-1], "one")):
        spec = project.build(f"python {{\n    {first}\n    {second}\n}}" + learner("A", "word()"))
        assert list(spec.A.lexicon) == [f"A#2:{last}"]


def test_the_first_use_of_a_standard_module_runs_nothing(project):
    project.build("import os" + learner("A", "x"))
    project.write("spec.lbj", "import os\nparam P = os.environ.get('UNSET')" + learner("A", "x"))
    assert not extracted(project)
