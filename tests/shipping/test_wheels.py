"""`lbjc package`, and packages that were shipped in other ways."""

import base64
import csv
import hashlib
import io
import shutil
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import MOOD, ROOT

from lbjc.shipping import wheels
from lbjc.shipping.rewriting import Text, moved_imports

BASE = """
    from text.cleaning import clean
    discrete% Words(tuple x) <- { senseall clean(x[0]).split() }
    discrete Size(tuple x) <- { return len(x[0]) > 8 }
"""
SPEC = """
    import text.cleaning, os
    import regex
    from base_lbj import Size, Words
    from lbj.data import read_csv
    param TRAIN = Path("train.csv")
    param DEV = "none"
    resource LISTS = "lists"
    python {
        def pairs(path):
            return [(row["text"], row["label"]) for row in read_csv(path)]
    }
    table Seen = {text for text, label in pairs(TRAIN) if label == 'up'}
    discrete Listed(tuple x) <- {
        from late import first
        return first(text.cleaning.clean(x[0])) in (LISTS / "good.txt").read_text().split()
    }
    discrete Label(tuple x) <- { return x[1] }
    discrete Mood(tuple x) <- learn Label using Words, Size, Listed from pairs(TRAIN) testFrom pairs(DEV) end
    inference Rules head tuple x { subjectto { Mood(x) !: "up" \\/ x[0] != "good riddance"; } }
    discrete Best(tuple x) <- Rules(Mood)
"""


def write_project(project):
    project.write("base.lbj", BASE)
    project.write("spec.lbj", SPEC)
    project.write("text/cleaning.py", "from . import cases\ndef clean(text):\n    return cases.lower(text)")
    project.write("text/cases.py", "lower = str.lower")
    project.write("late.py", "def first(text):\n    import base_lbj\n    return text.split()[0]")
    project.write("unused.py", "")
    project.write("lists/good.txt", "good fine")
    data = project.write("data/train.csv", "text,label\ngood day,up\nbad day,down\nfine,up\nsecret sentence,down\n")
    return f"-DTRAIN={data}", f"-DDEV={data}"


def test_a_wheel_predicts_with_the_project_gone_and_holds_nothing_of_the_machine(project, shipped):
    project.report(*write_project(project), "-o", "out/deep")
    files = shipped("spec.lbj", "--version", "1.02-rc1", "--to", "wheels")
    assert [path.name for path in Path("wheels").iterdir()] == ["spec_lbj-1.2rc1-py3-none-any.whl"]
    assert {name.partition("/")[0] for name in files} == {"spec_lbj", "spec_lbj-1.2rc1.dist-info"}
    assert not [name for name in files if name.endswith((".csv", ".lbj", "unused.py"))]
    for private in (project.folder.name, project.folder.parent.name, str(ROOT), "secret sentence", "../"):
        assert not [name for name, content in files.items() if private.encode() in content]
    requires = [each for each in files["spec_lbj-1.2rc1.dist-info/METADATA"].decode().split("\n") if "-Dist" in each]
    assert [each.split()[1].partition(">=")[0] for each in requires] == ["regex"]
    for each in project.folder.iterdir():
        shutil.rmtree(each) if each.is_dir() else each.unlink()
    # Another package has the same names.
    for name in ("text", "late", "base_lbj"):
        (shipped.site / f"{name}.py").write_text("raise SystemExit('the wrong one')")
    answers = """
        import pickle, lbj, spec_lbj
        for each in spec_lbj, lbj.load(spec_lbj.__path__[0]):
            best = pickle.loads(pickle.dumps(each.Best))
            print(best(("GOOD news",)), best(("good riddance",)), "fine" in each.Seen, each.Listed(("Fine",)))
    """
    assert shipped.python(answers) == "up down True True\n" * 2


def test_the_record_is_right_and_the_bytes_are_always_the_same(project, shipped):
    project.build(MOOD)
    files, wheel = shipped(), Path("dist/spec_lbj-0.1.0-py3-none-any.whl")
    first = wheel.read_bytes()
    *rows, last = csv.reader(files.pop("spec_lbj-0.1.0.dist-info/RECORD").decode().splitlines())
    digests = {name: base64.urlsafe_b64encode(hashlib.sha256(each).digest())[:-1] for name, each in files.items()}
    assert rows == [[name, f"sha256={digests[name].decode()}", str(len(each))] for name, each in files.items()]
    assert last == ["spec_lbj-0.1.0.dist-info/RECORD", "", ""]
    project.report("--force")
    assert shipped() and wheel.read_bytes() == first


@pytest.mark.parametrize("origin", [None, Path("/some where/lbjc-0.1.0.whl")])
def test_the_printed_command_gives_lbjc_by_a_path(project, monkeypatch, origin):
    monkeypatch.setattr("lbjc.shipping.wheels.origin_of_lbjc", lambda: origin)
    project.build(MOOD)
    told = project.lbjc("package", "spec.lbj").out
    assert "the same answers for Mood." in told
    given = f"'{origin}'" if origin else "PATH/TO/lbjc.whl"
    assert told.endswith(f"    pip install {given} dist/spec_lbj-0.1.0-py3-none-any.whl\n")


def test_an_estimators_libraries_are_named(project, shipped):
    learner = "with Sklearn(MultinomialNB()) end"
    project.build("    from sklearn.naive_bayes import MultinomialNB" + MOOD.replace(" end", f" {learner}"))
    named = shipped()["spec_lbj-0.1.0.dist-info/METADATA"].decode()
    assert "Requires-Dist: scikit-learn==" in named and "Requires-Dist: skops>=" in named


def test_namesakes_in_an_imported_spec_keep_their_weights(project, shipped):
    project.write("base.lbj", MOOD)
    spec = project.build(
        """
        from base_lbj import DATA, Label, Words, Mood as Other
        discrete Mood(tuple x) <- learn Label using Words end
        inference Both head tuple x {
            subjectto { out Mood(x); out Other(x); }
            learn from DATA with StructuredPerceptron() end
        }
        """
    )
    expected = spec.Both.solve(("good",)).objective
    shipped()
    assert float(shipped.python("from spec_lbj import Both; print(Both.solve(('good',)).objective)")) == expected != 0


@pytest.mark.parametrize(
    ("code", "reading", "told"),
    [
        ('param LIST = Path("list.txt")', "LIST.read_text()", "calling Mood: FileNotFoundError"),
        ("", "open('list.txt').read()", "calling Mood: FileNotFoundError"),
        ("", "open('FOLDER/list.txt').read()", "list.txt is not in the wheel"),
        ("python { TEXT = open('list.txt').read() }", "TEXT", "being imported: FileNotFoundError"),
        ("import helper", "helper.TEXT", "in helper.py: TEXT ="),
        ("import importlib", "importlib.import_module('helper').TEXT", "No module named 'helper'"),
    ],
)
def test_a_wheel_that_would_fail_elsewhere_is_not_written(project, code, reading, told):
    project.write("list.txt", "good")
    project.write("helper.py", "import pathlib\nTEXT = pathlib.Path(__file__).with_name('list.txt').read_text()")
    body = f"senseall [each for each in x[0].split() if each in {reading}]".replace("FOLDER", str(project.folder))
    project.build(f"    {code}" + MOOD.replace("senseall x[0].split()", body))
    result = project.lbjc("package", "spec.lbj")
    assert result.status == 1 and told in result.err and "`resource`" in result.err
    assert not Path("dist").exists()


def test_code_that_changed_since_the_build_is_refused_and_data_is_not(project):
    options = write_project(project)
    project.report(*options)
    project.write("data/train.csv", "text,label\nother,up")
    result = project.lbjc("package", "spec.lbj")
    assert result.status == 0 and "is stale" in result.err
    project.write("text/cases.py", "lower = str.upper")
    assert "no wheel was written: text/cases.py changed" in project.lbjc("package", "spec.lbj").err


def test_a_package_without_its_models_and_a_bad_version_are_refused(project):
    project.build(MOOD, "--no-train")
    assert "Mood has no model yet" in project.lbjc("package", "spec.lbj").err
    result = project.lbjc("package", "spec.lbj", "--version", "../1")
    assert result.status == 2 and "is not a version" in result.err


def test_a_package_in_a_zip_reads_its_models_and_resources(project, tmp_path_factory):
    project.report(*write_project(project))
    assert project.lbjc("package", "spec.lbj").status == 0
    (wheel,), elsewhere = Path("dist").resolve().iterdir(), tmp_path_factory.mktemp("elsewhere")
    code = "from spec_lbj import *; print(Best(('good news',)), Listed(('fine',)))"
    result = project.python("-c", code, cwd=elsewhere, PYTHONPATH=str(wheel), TMPDIR=str(elsewhere))
    assert (result.out, result.err) == ("up True\n", "")
    assert not list(elsewhere.iterdir())


@pytest.mark.parametrize("path", ["bare", "bare.zip"])
def test_a_copy_without_data_files_says_how_to_ship_them(project, path):
    project.build(MOOD)
    project.write("bare/spec_lbj/__init__.py", code := Path("spec_lbj/__init__.py").read_text())
    with zipfile.ZipFile("bare.zip", "w") as archive:
        archive.writestr("spec_lbj/__init__.py", code)
    error = project.python("-P", "-c", "from spec_lbj import Mood; Mood(('a',))", PYTHONPATH=path).err
    assert "`lbjc package`" in error and "lbjc build" not in error


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import os, a as b", "import os; from p import a as b"),
        ("import a.b.c", "from p.a.b import c as a; from p import a"),
        ("é = 'import a'; import a.b as c # a", "é = 'import a'; from p.a import b as c # a"),
        ("from a.b import (\n    c,  # why\n)", "from p.a.b import (\n    c,  # why\n)"),
        ("if 1:\n  import os, \\\n a\n  x = 1", "if 1:\n  import \\\nos; from p import a as a\n  x = 1"),
        ("from .a import b\nimport ab\nfrom os import a", "from .a import b\nimport ab\nfrom os import a"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_imports_are_moved_and_lines_keep_their_numbers(before, after, encoding):
    text = Text(f"# coding: {encoding}\n{before}".encode(encoding))
    assert text.edited(moved_imports(text, {"a"}, "p")) == f"# coding: {encoding}\n{after}".encode(encoding)
    compile(after, "after", "exec")


def test_only_imports_that_run_in_service_count_and_a_star_brings_its_submodules(project, shipped):
    project.write("pack/__init__.py", "__all__ = ['sub']")
    project.write(
        "pack/sub.py",
        """
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            import polars
        if __name__ == "__main__":
            import pytest
        """,
    )
    project.write("helper.py", "from pack import *\nNAME = sub.__name__")
    data = project.write("a.csv", "x\n1")
    spec = "import helper\nparam FILES = []\ntable T = {open(each).read() for each in FILES}\nparam P = Path(\n'a')"
    project.build(spec, f"-DFILES={[str(data)]}")
    files = shipped()
    assert b"Requires-Dist" not in files["spec_lbj-0.1.0.dist-info/METADATA"]
    assert str(project.folder).encode() not in files["spec_lbj/__init__.py"]
    assert shipped.python("import lbj; print(lbj.load('site-packages/spec_lbj').helper.NAME[-3:])") == "sub\n"


def test_a_beam_whose_answers_differ_and_a_model_that_cannot_answer_are_refused(project):
    spec = """
        discrete{0, 1} Pick(int x) <- scores { return [0, 1 + Path("spec.lbj").exists()] }
        inference Beam head int x { subjectto { Pick(x) !: Pick(x + 1); } with BeamSearch(1) testFrom [1] }
    """
    project.build(spec)
    result = project.lbjc("package", "spec.lbj")
    assert result.status == 1 and "Beam gave other answers" in result.err and not Path("dist").exists()
    project.build(
        "    import lbj"
        + MOOD.replace("testFrom DATA", "").replace("x[0].split()", "[x[0 if lbj.is_training() else 9]]")
    )
    assert "IndexError" in project.lbjc("package", "spec.lbj").err


def test_a_library_that_reads_the_generated_module_does_not_make_it_stale(project):
    spec = "import inspect\npython { FRAMES = len(inspect.stack()) > 0 }\ntable T = {FRAMES}\nparam Z = "
    for number in "123":
        project.build(spec + number)
    assert project.lbjc("package", "spec.lbj").err == ""


def test_answers_that_change_from_call_to_call_are_shipped_with_a_warning(project):
    spec = "import random\ndiscrete{0, 1} Pick(int x) <- scores { return [0, random.random()] } "
    project.build(spec + "\ninference Draw head int x { subjectto { out Pick(x); } testFrom range(20) }")
    result = project.lbjc("package", "spec.lbj")
    assert result.status == 0 and "answers of Draw change from call to call" in result.err


def install(site, name, *modules, **notes):
    """A library, as pip leaves it."""
    info = site / f"{name.replace('-', '_')}-1.0.dist-info"
    info.mkdir(parents=True)
    texts = {"METADATA": f"Name: {name}\nVersion: 1.0\n", "RECORD": "".join(f"{each},,\n" for each in modules)}
    for file, text in (texts | notes).items():
        (info / file).write_text(text)
    for each in modules:
        (site / each).parent.mkdir(parents=True, exist_ok=True)
        (site / each).touch()


def test_pip_is_sent_only_for_the_public_libraries_that_hold_the_imported_modules(tmp_path, monkeypatch):
    install(tmp_path, "firm-words", "firm/nlp/words.py")
    install(tmp_path, "firm-wordsmith", "firm/nlp/wordsmith.py")
    install(tmp_path, "firm-disks", "firm/disks/__init__.py")
    install(tmp_path, "inhouse", "inhouse.py", **{"direct_url.json": '{"url": "file:///somewhere"}'})
    install(tmp_path, "forged", "forged.py", INSTALLER="conda\n", **{"direct_url.json": '{"url": "file:///build"}'})
    install(tmp_path, "other-lbj", "other_lbj/__init__.py", WHEEL="Generator: lbjc\n")
    monkeypatch.syspath_prepend(tmp_path)
    modules = ["firm", "firm.nlp", "firm.nlp.words", "firm.nlp.words.split", "inhouse", "forged", "other_lbj"]
    found = wheels.requirements(modules, stores_estimators=False)
    assert found.public == ["firm-words>=1.0", "forged>=1.0"]
    assert [each.partition(">=")[0] for each in found.private] == ["inhouse", "lbjc", "other-lbj"]


def test_a_wheel_without_lbjc_warns_against_an_index(project, shipped):
    project.build(MOOD)
    shipped()
    error = project.python("-S", "-P", "-c", "import spec_lbj", PYTHONPATH=str(shipped.site)).err
    assert "spec_lbj needs lbjc" in error and "no public index" in error and "No module named" not in error


def test_a_wheel_requires_the_python_that_it_was_tried_on(monkeypatch):
    monkeypatch.setattr(wheels, "sys", SimpleNamespace(version_info=(3, 12, 4)))
    with zipfile.ZipFile(io.BytesIO(wheels.packed("a", "1", {}, []))) as wheel:
        assert b"Requires-Python: >=3.12\n" in wheel.read("a-1.dist-info/METADATA")


def test_a_folder_with_nothing_to_ship_is_still_installed(project):
    project.write("lists/later/.gitignore", "*.draft")
    (project.folder / "lists" / "none").mkdir()
    project.build('resource LISTS = "lists"')
    assert "lists/later, lists/none" in project.lbjc("package", "spec.lbj").out
    assert project.pip("install", "--target", "site", *Path("dist").iterdir()).status == 0
    code = "from spec_lbj import LISTS; print(sorted(each.name for each in LISTS.iterdir()))"
    assert project.python("-P", "-c", code, PYTHONPATH="site").out == "['later', 'none']\n"
