"""What a build sees of its inputs, and what it does where it cannot see."""

import contextlib
import gc
import os
import sqlite3
import subprocess
import sys
import textwrap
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


@pytest.fixture
def library(project, monkeypatch):
    """An installed package that lbjc knows nothing of. Whatever it might read, no audit event shows it."""
    project.write(
        "site-packages/native.py",
        "import os\ndef read(path): return len(str(path))\ndef mode(): return os.getenv('LBJ_M')",
    )
    for name, requires in [("native", "Requires-Dist: lower (>=1)\nRequires-Dist: absent\n"), ("lower", "")]:
        project.write(f"site-packages/{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1\n{requires}")
    monkeypatch.syspath_prepend(project.folder / "site-packages")


def test_every_file_that_a_step_names_counts_if_it_has_an_installed_package(project, library, monkeypatch):
    ways = {
        "Plain": ("'plain.bin'", "plain.bin"),
        "Query": ("\"SELECT * FROM 'query.pq'\"", "query.pq"),
        "Ending": ("x + '_words.vec'", "a_words.vec"),
        "Formatted": ("'shard-{}.npz'.format(x)", "shard-a.npz"),
        "Start": ("f'parts/{x}'", "parts/a"),
        "Folder": ("'encoder'", "encoder/deep/weights"),
        "Listed": ("FILES['one']", "listed.bin"),
        "Computed": ("Path('detupmoc'[::-1])", "computed"),
        "Variable": ("os.environ['LBJ_FILE']", "variable"),
        "Row": ("open('rows.csv').read().split(',')[1]", "images/a cat.png"),
        "Beside": ("pack.helper.place()", "pack/beside.bin"),
    }
    monkeypatch.setenv("LBJ_FILE", "variable")
    project.write("rows.csv", "1,images/a cat.png,cat")
    project.write("pack/helper.py", "import os\ndef place(): return os.path.dirname(__file__) + os.sep + 'beside.bin'")
    project.write("data/large", "one")
    for _, file in ways.values():
        project.write(file, "one")
    project.build(
        "import os, native, pack.helper\nparam FILES = {'one': 'listed.bin'}"
        + "".join(learner(name, f"native.read({code})") for name, (code, _) in ways.items())
        + learner("Pure", "'plain.bin'")
        + learner("Key", "native.read({x: 1}['data'] if not x else '.')")
    )
    assert extracted(project) == {}
    for file in ("data/large", *(file for _, file in ways.values())):
        project.write(file, "two")
    assert extracted(project) == {name: f"{file} changed" for name, (_, file) in ways.items()}
    project.write("encoder/more", "")
    assert list(extracted(project)) == ["Folder"]


def test_a_file_that_a_step_names_and_only_writes_runs_nothing(project, library):
    spec = "import native" + learner("A", "native.read(Path('calls.log').write_text(x * 2))")
    project.build(spec)
    project.write("calls.log", "edited")
    assert project.build(spec + "\n// Why.").A("a") in "ab" and Path("calls.log").read_text() != "edited"
    project.write("spec.lbj", spec)
    assert extracted(project) == {}


def test_a_librarys_variables_and_requirements_count(project, library, monkeypatch):
    project.build("import native" + learner("A", "native.mode()") + learner("B", "x"))
    monkeypatch.setenv("LBJ_M", "fast")
    assert extracted(project) == {"A": "the environment variable LBJ_M changed"}
    Path("site-packages/lower-1.dist-info").rename("site-packages/lower-2.dist-info")
    project.write("site-packages/lower-2.dist-info/METADATA", "Name: lower\nVersion: 2")
    assert extracted(project) == {"A": "the version of lower, which native requires, changed"}


def test_a_database_that_sqlite_attaches(project):
    project.write("words.db", "")
    project.build(
        "import sqlite3" + learner("A", "sqlite3.connect(':memory:').execute(\"ATTACH 'words.db' AS w\").rowcount")
    )
    with contextlib.closing(sqlite3.connect("words.db")) as database:
        database.execute("CREATE TABLE words (word)")
    assert extracted(project) == {"A": "words.db changed"}


def test_the_size_and_the_time_of_a_file_count_for_code_that_asks(project):
    project.write("file", "one")
    asking = {
        "A": "Path('file').stat().st_mtime_ns",
        "B": "os.stat('file').st_mtime_ns",
        "C": "os.path.getsize('file')",
    }
    project.build("import os" + "".join(learner(*each) for each in asking.items()))
    os.utime("file", (1, 1))
    assert extracted(project) == dict.fromkeys("AB", "the size or time of file changed")
    project.write("file", "three")
    assert extracted(project)["C"] == "file changed"


def test_a_file_that_the_users_learner_reads_on_a_worker(project):
    project.write("score", "1")
    spec = """
        python {
            class Fixed(Learner):
                score = 0
                def learn(self, features, label): self.score = float(open("score").read())
                def scores(self, features): return {"a": self.score}
                def state(self): return self.score
                def restore(self, state): self.score = state
        }
    """
    spec = "from lbj import Learner" + textwrap.dedent(spec) + "".join(learner(n, "x", "with Fixed()") for n in "AB")
    project.build(spec, "-j2")
    project.write("score", "2")
    assert project.build(spec, "-j2").A.scores("a")["a"] == 2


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


def test_the_version_of_rapidfuzz_counts_for_similarity(project, library):
    project.build(
        "from lbj.linkage import Similarity\n"
        "discrete A(tuple p) <- learn { return p[0] } using Similarity(p, str) from [('a', 'a'), ('b', 'c')] end"
        + learner("B", "x")
    )
    project.write("site-packages/rapidfuzz-99.dist-info/METADATA", "Name: rapidfuzz\nVersion: 99")
    assert extracted(project) == {"A": "the version of rapidfuzz changed"}
