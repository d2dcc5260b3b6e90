"""`lbjc.build` and `%%lbj`."""

import importlib
import os
import sysconfig
import textwrap
from pathlib import Path

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from nbclient import NotebookClient
from support import MOOD, ROOT

import lbj
import lbjc


def test_a_build_uses_modules_as_they_are_on_disk_and_leaves_earlier_instances_alone(project):
    project.write("helper.py", "def words(text): return text.split()")
    project.write("spec.lbj", "    import helper" + MOOD.replace("x[0].split()", "helper.words(x[0])"))
    imported, first = importlib.import_module("helper"), lbjc.build("spec.lbj")
    project.write("helper.py", "def words(text): return text.upper().split()")
    second = lbjc.build(Path("spec.lbj"))
    assert "Words:good" in first.Mood.lexicon and "Words:GOOD" in second.Mood.lexicon
    assert [each.Mood.batch([("good",), ("bad",)]) for each in (first, second)] == [["up", "down"]] * 2
    assert imported.words("a") == ["a"]


def test_params_keep_their_values(project):
    defaults = {"N": 1, "X": 0.5, "ON": True, "TEXT": "", "LONG": [], "SET": {"a"}, "MAP": {}}
    project.write("a/spec.lbj", "param P = Path('p')\n" + "".join(f"param {k} = {v!r}\n" for k, v in defaults.items()))
    given = {
        "N": -3,
        "X": 1e-9,
        "ON": False,
        "TEXT": "a\n'=é",
        "LONG": [("a", 1)] * 30_000,
        "SET": {*"xyz"},
        "MAP": {1: 2},
    }
    built = lbjc.build("a/spec.lbj", params={**given, "P": Path("here")})
    assert {name: getattr(built, name) for name in given} == given
    assert project.folder / "here" == built.P


@pytest.mark.parametrize(
    ("params", "told"),
    [
        ({"N": object()}, "N cannot be <object"),
        ({"N": [Path("a")]}, "keeps it as text"),
        ({"N=1": 2}, "not the name of a param"),
        ({"NONE": 3}, "took 3 as the text '3'"),
        ({"M": 1}, "spec.lbj:1:1: error: .*M"),
    ],
)
def test_a_param_that_cannot_be_passed_is_refused(project, params, told):
    project.write("spec.lbj", "param N = 1\nparam NONE = None")
    with pytest.raises(lbj.LbjError, match=told):
        lbjc.build("spec.lbj", params=params)


def test_warnings_are_shown_and_a_crash_is_reported(project, capsys):
    project.write("spec.lbj", MOOD.replace("from DATA", "from DATA[:1]"))
    lbjc.build("spec.lbj")
    shown = capsys.readouterr()
    assert shown.out == "" and "warning" in shown.err
    project.write("spec.lbj", "import os\npython { os._exit(7) }")
    with pytest.raises(lbj.LbjError, match="ended with status 7"):
        lbjc.build("spec.lbj")


@pytest.fixture
def cell(project, monkeypatch, capsys):
    monkeypatch.setenv("IPYTHONDIR", str(project.folder / ".ipython"))
    shell = InteractiveShell()
    shell.run_line_magic("load_ext", "lbjc")

    def run(text, name="moods"):
        run.succeeded = shell.run_cell(f"%%lbj {name}\n{textwrap.dedent(text).lstrip()}").success
        return capsys.readouterr().out

    run.names = shell.user_ns
    yield run
    shell.restore_sys_module_state()


def test_an_edited_cell_retrains_only_what_changed_and_binds_its_names_afresh(cell):
    other = "    discrete Other(tuple x) <- learn Label using Words from DATA[:2] end"
    cell(MOOD + other)
    first = cell.names["Other"]
    told = cell(MOOD + other.replace("[:2]", "[2:]"))
    assert "train   Mood: up to date" in told and "train   Other: up to date" not in told
    assert "Words:fine" in first.lexicon and "Words:fine" not in cell.names["Other"].lexicon
    cell(MOOD)
    assert "Other" not in cell.names and "DATA" not in cell.names and len(cell.names["moods_lbj"].DATA) == 4


def test_diagnostics_point_into_the_cell(cell):
    told = cell("param A = 1\ndiscrete B(str x) <- { return missing }")
    assert not cell.succeeded and "Traceback" not in told
    assert told.startswith("%%lbj moods, line 3, column 31: error:") and "3 | discrete B" in told


def test_a_cell_overwrites_only_its_own_file(project, cell):
    mine = project.write("moods.lbj", "param MINE = 1")
    assert "no cell wrote it" in cell(MOOD) and mine.read_text() == "param MINE = 1"
    assert "Give the cell a name" in cell(MOOD, "../moods")


def test_tables_show_users_text_as_text(project):
    rules = '    inference Rules head tuple x { subjectto { Mood(x) !: "<b>" \\/ len(x[0]) < 10; } }'
    spec = project.build(MOOD.replace('"up"', '"<b>"') + rules)
    report, audit, solution = (
        spec.Mood.test(spec.DATA),
        spec.Rules.test(spec.DATA),
        spec.Rules.solve(("good great <b>",)),
    )
    for html in (each._repr_html_() for each in (report, audit, solution)):
        assert html.startswith("<table") and "&lt;b&gt;" in html and "<b>" not in html
    assert "<td>down</td><td>1.0000</td><td>1.0000</td><td>1.0000</td><td>2</td>" in report._repr_html_()
    assert "<td>Mood</td><td>accuracy</td><td>1.0000</td><td>0.7500</td>" in audit._repr_html_()
    assert "<td>&#x27;down&#x27;</td><td>&#x27;&lt;b&gt;&#x27;</td>" in solution._repr_html_()


def test_the_example_notebook_runs(project, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(project.folder / ".ipython"))
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    notebook = nbformat.read(ROOT / "docs" / "tickets.ipynb", 4)
    NotebookClient(notebook, timeout=120).execute()
    shown = [each.get("data", {}) for cell in notebook.cells for each in cell.get("outputs", ())]
    assert sum("<table" in each.get("text/html", "") for each in shown) >= 3


def test_a_cell_binds_only_its_own_declarations_and_says_what_it_cannot_see(cell):
    cell(MOOD)
    first = cell.names["Mood"]
    cell("from moods_lbj import Mood\ndiscrete Again(tuple x) <- { return Mood(x) }", "second")
    assert cell.names["Mood"] is first and cell.names["Again"](("good",)) == "up"
    assert "cannot see the notebook's variables" in cell("param A = Again", "third")
