"""A model runs only on the features that it was trained with."""

import ast
import shutil
import warnings
from pathlib import Path

import pytest

import lbj
from lbj._packages.definitions import syntax_digest

HELPER = '''
    from pathlib import Path
    import deeper

    SUFFIX = "!"
    with open(Path(__file__).parent / "lists" / "marks.txt") as file:
        MARKS = file.read().split()
    with open(Path(__file__).parent / "train.txt") as file:
        ROWS = file.read().splitlines()

    def shape(word):
        """Its form."""
        return deeper.fold(word) + SUFFIX * (word in MARKS)

    class Text:
        def __init__(self, line):
            self.line = line

        def words(self):
            return self.line.split()

    def read():
        return [Text(line) for line in ROWS]
'''
SPEC = """
    import functools, os, random, re
    import helper
    param MARK = os.environ.get("LBJ_MARK", "w=")
    param UNUSED = os.environ.get("LBJ_UNUSED", "")
    param STOPFILE = Path("stop.txt")
    param LISTS = Path("lists")
    resource NAMES = "names.txt"
    table Ids = {"purrs": 1}
    python {
        STOP = set(STOPFILE.read_text().split())
        STOP.add("an")
        SPLIT = re.compile(os.environ.get("LBJ_SPLIT", "-"))
        DATA = helper.read() + [helper.Text(line) for line in (LISTS / "more.txt").read_text().splitlines()]
        random.Random(1).shuffle(DATA)

        @functools.cache
        def rare():
            return (LISTS / "rare.txt").read_text().split()
    }
    discrete% Words(object x) <- { senseall [MARK + helper.shape(w) for w in x.words() if w not in STOP] }
    discrete Other(object x) <- { return len(UNUSED) }
    discrete% Listed(object x) <- {
        sense "rare" : x.line in rare()
        sense (x.line in NAMES.read_text(), Ids.get(x.line), len(SPLIT.split(x.line))) == (True, 1, 1)
    }
    discrete Pet(object x) <- learn { return x.line[0] } using Words, Listed from DATA 3 rounds end
    discrete Plain(object x) <- learn { return x.line[0] } using { sense "always" } from DATA end
    inference Both head object x { subjectto { Pet(x) :: "p" \\/ Pet(x) :: "b"; } }
"""
FILES = {
    "helper.py": HELPER,
    "deeper.py": "def fold(word): return word.lower()\ndef other(): return 1",
    "spec.lbj": SPEC,
    "stop.txt": "the",
    "names.txt": "purrs",
    "train.txt": "purrs\nbarks",
    "lists/more.txt": "purrs loudly",
    "lists/marks.txt": "barks",
    "lists/rare.txt": "growls",
}
# Each is a file, a text in it, what replaces that, and what the error names.
OUTSIDE_THE_SPEC = [
    ("helper.py", '"!"', '"?"', "SUFFIX in the module helper"),
    ("helper.py", "line.split()", "line.split('-')", "Text in the module helper"),
    ("helper.py", "def read", "MARKS.append('purrs')\ndef read", "MARKS in the module helper"),
    ("deeper.py", "lower", "upper", "fold in the module deeper"),
    ("stop.txt", "the", "purrs", "the file that STOPFILE names"),
    ("lists/marks.txt", "barks", "purrs", "the file marks.txt in LISTS"),
    ("lists/rare.txt", "growls", "purrs", "the file rare.txt in LISTS"),
]
IN_THE_BUILD = [
    ("spec.lbj", "MARK + ", "", "Words"),
    ("spec.lbj", '"w="', '"v="', "the param MARK"),
    ("spec.lbj", '"an"', '"a"', "STOP"),
    ("spec.lbj", "Words, Listed", "Words", "the features of Pet"),
    ("spec.lbj", '"purrs": 1', '"purrs": 2', "Ids"),
    ("names.txt", "purrs", "barks", "NAMES"),
    ("deeper.py", "lower", "upper", "fold in the module deeper"),
    ("stop.txt", "the", "purrs", "the file that STOPFILE names"),
]
HARMLESS = [
    ("helper.py", "Its form.", "Its shape."),
    ("helper.py", "def read", "# The data.\ndef unused(): pass\ndef read"),
    ("helper.py", "in ROWS]", "in ROWS * 2]"),
    ("deeper.py", "return 1", "return 2"),
    ("train.txt", "barks", "barks\nbays"),
    ("lists/more.txt", "loudly", "softly"),
]


@pytest.fixture
def built(project):
    for name, text in FILES.items():
        project.write(name, text)
    project.report()
    return project


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def answer(spec):
    return spec.Pet(spec.helper.Text("purrs"))


def test_load_refuses_a_model_of_other_features(built):
    spec = built.load()
    spec.Pet.save("pet"), spec.Plain.save("plain"), spec.Both.save("both")
    shutil.copy(*Path("spec_lbj/models").glob("Pet-*"), "as-built")
    for name, old, new, named in IN_THE_BUILD:
        edit(name, old, new)
        built.report()
        spec = built.load()
        for declared, saved in [(spec.Pet, "pet"), (spec.Pet, "as-built"), (spec.Both, "both")]:
            with pytest.raises(lbj.ModelError, match=f"trained with other features than .* now: {named} changed"):
                declared.load(saved)
        spec.Plain.load("plain")
        built.write(name, FILES[name])


def test_load_takes_a_model_after_edits_that_leave_its_features_alone(built):
    (spec := built.load()).Pet.save("pet"), spec.Both.save("both")
    before = spec.Pet.scores(spec.helper.Text("purrs"))
    for each in HARMLESS:
        edit(*each)
    for old, new in [
        ("3 rounds", "with NaiveBayes()"),
        ("Random(1)", "Random(2)"),
        ("len(UNUSED)", "2"),
        ("discrete% Words(object x) <-", "// Why.\ndiscrete% Words(object x) cached <-"),
        ('"b"; }', '"b"; Plain(x) :: "p"; }'),
    ]:
        edit("spec.lbj", old, new)
    Path("spec.lbj").rename("renamed.lbj")
    built.report(name="renamed.lbj")
    (spec := built.load("renamed_lbj")).Pet.load("pet"), spec.Both.load("both")
    assert spec.Pet.scores(spec.helper.Text("purrs")) == before


def test_an_application_is_refused_a_model_whose_features_changed_after_the_build(built):
    for name, old, new, named in OUTSIDE_THE_SPEC:
        edit(name, old, new)
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            spec = built.load()
            with pytest.raises(lbj.ModelError, match=f"{named} changed since the build"):
                lbj.load("spec_lbj")
        # Only a file that the import does not read is left until the model is used.
        assert any(named in str(each.message) for each in said) == (name != "lists/rare.txt")
        with pytest.raises(lbj.ModelError, match=f"{named} changed since the build"):
            answer(spec)
        assert spec.Plain(None) in "pb"
        built.write(name, FILES[name])


@pytest.mark.parametrize(("variable", "named"), [("LBJ_MARK", "the param MARK"), ("LBJ_SPLIT", "variable LBJ_SPLIT")])
def test_a_value_that_differs_in_the_application(built, monkeypatch, variable, named):
    built.load().Pet.save("pet")
    monkeypatch.setenv(variable, "other")
    with pytest.warns(RuntimeWarning, match=named):
        spec = built.load()
    for use in (lambda: answer(spec), lambda: spec.Pet.load("pet")):
        with pytest.raises(lbj.ModelError, match=named):
            use()
    # A model that is trained here belongs to the features as they are here.
    spec.Pet.forget(), spec.Pet.train(spec.DATA), spec.Pet.save("own"), spec.Pet.load("own")
    monkeypatch.delenv(variable)
    with pytest.raises(lbj.ModelError, match=named):
        built.load().Pet.load("own")


def test_a_process_that_has_the_module_from_before_the_build_is_refused_until_it_reloads(built):
    script = """
        import importlib, pathlib, subprocess, sys, warnings
        import deeper
        pathlib.Path("deeper.py").write_text("def fold(word): return word.swapcase()")
        subprocess.run([sys.executable, "-m", "lbjc", "build", "spec.lbj"], check=True, capture_output=True)
        import spec_lbj
        warnings.simplefilter("error")
        importlib.reload(deeper), importlib.reload(spec_lbj)
        print(spec_lbj.Pet(spec_lbj.helper.Text("purrs")))
    """
    done = built.python("-c", script)
    assert "fold in the module deeper changed" in done.err and done.out == "p\n"


@pytest.mark.filterwarnings("error")
def test_all_else_may_differ_in_a_copy(built, monkeypatch, tmp_path_factory):
    for each in HARMLESS:
        edit(*each)
    monkeypatch.setenv("LBJ_UNUSED", "other")
    copy = shutil.copytree(built.folder, tmp_path_factory.mktemp("copy") / "project")
    edit("stop.txt", "the", "purrs")
    script = "import spec_lbj as spec; print(spec.Pet(spec.helper.Text('purrs')))"
    done = built.python("-c", script, cwd=copy.parent, PYTHONPATH=str(copy))
    assert (done.out, done.err) == ("p\n", "")


def test_a_zipped_package_checks_its_modules_and_the_params_of_a_spec_that_it_imports(project, monkeypatch):
    monkeypatch.setenv("LBJ_MARK", "hunter2")
    project.write("deeper.py", FILES["deeper.py"])
    base = "import os\nparam MARK = os.getenv('LBJ_MARK')\ndiscrete Word(str x) <- {\n  from deeper import fold\n"
    project.write("base.lbj", base + "  return MARK + fold(x) == x\n}")
    project.build('from base_lbj import Word\ndiscrete A(str x) <- learn { return x } using Word from ["a", "b"] end')
    assert not any(b"hunter2" in each.read_bytes() for each in Path("spec_lbj").rglob("*.*"))

    def errors(**variables):
        archive = shutil.make_archive(project.folder.parent / f"{project.folder.name}-app", "zip", project.folder)
        script = "from spec_lbj import A; A('a')"
        return project.python("-c", script, cwd=project.folder.parent, PYTHONPATH=archive, **variables).err

    assert errors() == ""
    assert "the param MARK of base_lbj changed" in errors(LBJ_MARK="other")
    edit("deeper.py", "lower", "upper")
    assert "fold in the module deeper changed" in errors()


def test_digests_of_code_stay_the_same_in_every_release_and_version_of_python(project):
    code = "@d\ndef f(x, *, y=1):\n    return f'{x!r:>{y}} ' + 'é'\nclass K(B): z: int = [a for a in b]"
    assert syntax_digest(ast.parse(code).body) == "49fc6ece9e161622"
    spec = project.build("""
        from lbj.text import NGrams
        discrete% W(str x) <- { sense "n" : len(x) }
        discrete A(str x) <- learn { return x } using W && W, NGrams(x, 1, 2) from ["a", "b"] end
    """)
    assert spec.A._core.package.provenance.present("A") == {
        "W": "8dc929cbd3ba2bbf",
        "the features of A": "f0aa1185f8d06340",
    }
