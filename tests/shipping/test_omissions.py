"""What a wheel leaves out, and what must stay in it."""

import re
import textwrap
from pathlib import Path

import pytest
from support import MOOD

import lbj
from lbjc.inspection.built import opened
from lbjc.shipping.contents import gather

DEPOT = """
    import jinja2
    KEY = "secret-in-module"
    class Row(tuple): pass
    def rows(password):
        return [Row(("good", "up")), Row(("bad", "down"))] * 10
"""
LEARNS = """
    import lbj
    class First(lbj.Learner):
        def learn(self, features, label): pass
        def scores(self, features): return {}
        def state(self): return None
        def restore(self, state): pass
"""
SPEC = '''
    from shapes import Document, first
    from depot import rows
    import pygments
    /** About secret-doc. */
    param PASSWORD = "secret-default"
    param EXTRA = [("secret-extra", "up")]
    param CASE = "lower"
    param LIMIT = 3
    resource CORPUS = "corpus.txt"
    python {
        # Once it was secret-comment.
        def read():
            """Reads secret-docstring."""
            return rows(PASSWORD) + [(each, "up") for each in Rare if each < ""]
        def describe():
            return LIMIT
    }
    table Rare = set(CORPUS.read_text().split())
    table Known = {text for text, _ in rows("secret-table")}
    discrete Word(tuple x) <- { return getattr(first(x), CASE)() if x[0] in Known else 1 // len(x[0]) }
    discrete Mood(tuple x) <- learn { return x[1] } using Word from read() testFrom (read() + EXTRA)
        with MulticlassPerceptron(learning_rate={{0.1, 1}}) tuneOn rows("secret-tune")
        calibrateOn rows("secret-calibrate") depends ("secret-depends", pygments.__name__)
    end
'''


def holders(files, text):
    return [name for name, content in files.items() if text.encode() in content or text in name]


def contents(project, *keep):
    """A wheel's files, without the cost of its trial."""
    project.forget_modules()
    with opened(Path("spec.lbj"), None, print) as built:
        return gather(built, keep, feature_names=False)


def loaded(project, files, site):
    for name, content in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_bytes(content)
    project.forget_modules()
    return lbj.load(site / "spec_lbj")


def test_what_only_the_build_uses_stays_out_and_the_rest_works(project, shipped):
    project.write("depot.py", DEPOT)
    project.write("shapes.py", "class Document: pass\ndef first(x): return x[0]")
    project.write("corpus.txt", "secret-corpus")
    built = project.build(SPEC, "-DPASSWORD=secret-given", "-DCASE=upper")
    digests = set(built.__lbj_package__.versions.values())
    files = shipped()
    assert not holders(files, "secret") and not holders(files, "depot") and not holders(files, "Requires-Dist")
    assert not [each for each in digests if holders(files, each)]
    for line in (
        "params: CASE (from -D), LIMIT",
        "your modules, whole: shapes",
        "tables, as they are: Known",
        "modules: depot",
        "libraries: jinja2, pygments",
        "names: CORPUS, EXTRA, PASSWORD, Rare, pygments, read, rows",
        "same answers for Mood.",
    ):
        assert f"{line}\n" in shipped.told
    told = shipped.python("""
        import lbj, spec_lbj
        for each in spec_lbj, lbj.load(spec_lbj.__path__[0]):
            print(each.Word(("good",)), each.Document.__name__, each.describe(), hasattr(each, "other"))
        each.Mood.forget()
        each.Mood.train([("good", "yes"), ("bad", "no")])
        print(each.Mood(("good",)))
        try:
            from spec_lbj import PASSWORD
        except lbj.LbjError as error:
            print(error)
        try:
            spec_lbj.Mood(("",))
        except ZeroDivisionError as error:
            print(error.__notes__[0])
    """).splitlines()
    assert told[:3] == ["GOOD Document 3 False"] * 2 + ["yes"]
    assert "PASSWORD was left out" in told[3] and "--keep PASSWORD" in told[3]
    line = Path("spec.lbj").read_text().partition("discrete Word")[0].count("\n") + 1
    assert told[4].startswith(f"spec.lbj:{line}:")


LEARNER = "\ndiscrete A(str x) <- learn { return len(x) } using { return len(USED) } from DATA end\n"


@pytest.mark.parametrize(
    "code",
    [
        "DATA = []; USED = [1]; DATA.append('secret')",
        "USED = []\nDATA = ['a']\nfor x in ['secret']:\n    DATA += [x]\nfor x in 'ab':\n    USED.append(x)",
        "import random\nUSED = random.sample('a', 1)\nDATA = ['secret']\nrandom.shuffle(DATA)\nassert DATA",
        "import numpy\nUSED = numpy.ones(1)\ndef f():\n    numpy.random.seed(0)\n    return ['secret']\nDATA = f()",
        "USED = {'a': 1}\ndef make(known):\n    return ['secret', *known]\nDATA = make(USED) + [*USED.keys()]",
        "import functools\nUSED = ''\n@functools.cache\ndef make(a='secret'):\n    return [a]\nDATA = make()",
        "USED = ''\nimport io\nwith io.StringIO('secret') as file:\n    DATA = [*file]\nprint(file)",
        "USED = ''\ntry:\n    import store.secret\nexcept ImportError:\n    pass\nDATA = store.secret.ROWS",
        "import store.secret, store.open\nUSED = store.open.ROWS\nDATA = store.secret.ROWS",
        "import store.open as depot\nKEY = 'secret'\ndepot.ROWS.append(KEY)\nUSED = ''\nDATA = depot.ROWS",
        "USED = ''\ndef load():\n    global DATA\n    DATA = ['secret']\nload()",
        "from base_lbj import ROWS as DATA, Known as USED",
        "import base_lbj\nUSED = base_lbj.Known\nDATA = base_lbj.ROWS",
    ],
)
def test_statements_that_serve_only_the_build_stay_out(project, shipped, code):
    project.write("store/secret.py", "ROWS = ['a']")
    project.write("store/open.py", "ROWS = ['a']")
    project.write("base.lbj", "param ROWS = ['secret']\ntable Known = {'a'}")
    first, _, rest = code.partition("\n") if "base_lbj" in code else ("", "", code)
    project.build(f"{first}\npython {{\n{textwrap.indent(rest or 'pass', '    ')}\n}}{LEARNER}")
    files = contents(project).files
    assert not holders(files, "secret")

    assert project.load().A("a") == loaded(project, files, shipped.site).A("a")


@pytest.mark.parametrize(
    "code",
    [
        "USED = {}\ndef code(text):\n    return str(USED.setdefault(text, len(USED)))\nDATA = [code('a'), code('b')]",
        "USED = []\ndef fill(known):\n    known.append(1)\n    return ['a']\nDATA = fill(USED)",
        "USED = []\nDATA = ['a', 'b']\nfor each in DATA:\n    USED.append(each)",
        "USED = []\ndef note(f):\n    USED.append(f)\n    return f\n@note\ndef make(): return ['a']\nDATA = make()",
        "import collections\nUSED = collections.defaultdict(str)\nDATA = ['a' + USED['a']]",
        "class L(list):\n    def __call__(self, x): return self.append(x) or x\nUSED = L()\nDATA = [USED('a')]",
        "import helper, settings\nsettings.KNOWN.append('a')\nDATA = settings.KNOWN\nUSED = helper.known()",
        "DATA = ['a']\nUSED = globals()['DA' + 'TA']",
        "DATA = ['a']\nUSED = ''\n__all__ = ['DATA', 'USED']",
    ],
)
def test_statements_that_predictions_depend_on_stay_in(project, shipped, code):
    project.write("settings.py", "KNOWN = []")
    project.write("helper.py", "import settings\ndef known(): return settings.KNOWN")
    size = len(project.build(f"python {{\n{textwrap.indent(code, '    ')}\n}}{LEARNER}").USED)
    installed = loaded(project, contents(project).files, shipped.site)
    assert len(installed.USED) == size and ("__all__" not in code or installed.DATA)


def test_a_change_that_the_code_does_not_show_fails_the_trial_until_it_is_kept(project, shipped):
    project.write("helper.py", "def encoded(known):\n    known.append(1)\n    return ['a', 'bb', 'a']")
    project.build("from helper import encoded\npython { USED = []; DATA = encoded(USED) }" + LEARNER)
    result = project.lbjc("package", "spec.lbj")
    assert result.status == 1 and "A gave other answers" in result.err and "--keep" in result.err
    assert "neither a name" in project.lbjc("package", "spec.lbj", "--keep", "DAT").err
    shipped("spec.lbj", "--keep", "DATA")
    assert "values that the build uses too: DATA, USED" in shipped.told


def test_a_given_value_that_only_unused_code_would_ship_is_refused(project):
    spec = "param KEY = ''\npython {\n    USED, DATA = '', ['a']\n    def again(): return KEY\n}"
    project.build(spec + LEARNER.replace(" end", " depends KEY end"), "-DKEY=secret")
    result = project.lbjc("package", "spec.lbj")
    assert result.status == 1 and "what -D gave KEY" in result.err and "secret\n" not in result.err
    assert holders(contents(project, "KEY").files, "secret")


def test_a_star_brings_only_the_names_that_its_spec_keeps(project, shipped):
    project.write("base.lbj", "param DATA = ['secret']\nparam USED = 'ab'")
    project.build("from base_lbj import *" + LEARNER)
    found = contents(project)
    assert not holders(found.files, "secret") and found.listing.omissions() == ["names: DATA, base_lbj.DATA"]
    with pytest.raises(lbj.LbjError, match="DATA was left out"):
        _ = loaded(project, found.files, shipped.site).DATA


def test_objects_of_a_class_that_is_left_out_are_still_tried(project, shipped):
    spec = MOOD.replace("DATA = [", "class Pair(tuple): pass\n        PAIRS = [").replace("DATA", "map(Pair, PAIRS)")
    project.build(spec)
    shipped()
    assert "names: PAIRS, Pair\n" in shipped.told and "same answers for Mood" in shipped.told


def test_hidden_files_and_links_out_of_a_resource_stay_out(project):
    for name in ("lists/.env", "lists/deep/.git/config", "private/notes.txt"):
        project.write(name, "secret")
    project.write("lists/words.txt", "open")
    project.write(".settings", "named")
    for link, target in {
        "same": "words.txt",
        "env": ".env",
        "notes": "../private/notes.txt",
        "all": "../private",
    }.items():
        Path("lists", link).symlink_to(target)
    spec = 'resource LISTS = "lists"\nresource SETTINGS = ".settings"'
    project.build(spec)
    found = contents(project)
    assert not holders(found.files, "secret") and holders(found.files, "named")
    assert sorted(re.sub(".*/", "", each) for each in holders(found.files, "open")) == ["same", "words.txt"]
    assert found.listing.omissions() == [
        "hidden files: lists/.env, lists/deep/.git",
        "links out of a resource: lists/all, lists/env, lists/notes",
    ]
    assert len(holders(contents(project, "lists/.env", "lists/all").files, "secret")) == 2
    # Nor does any name or digest depend on them.
    project.write("lists/.env", "another")
    project.build(spec)
    assert contents(project).files == found.files
    Path("lists/notes").unlink()
    project.write("lists/notes", "open")
    assert "lists/notes changed since the build" in project.lbjc("package", "spec.lbj").err


def test_no_byte_depends_on_a_value_that_only_the_build_uses(project, monkeypatch):
    project.write("own.py", LEARNS)
    project.write("base.lbj", "import os\nparam TOKEN = os.environ['TOKEN']\ndiscrete Same(str x) <- { return x }")
    # The features call `lower`, so the build's record counts every class that has such a method.
    spec = """
        import own, os, depot
        from base_lbj import Same, TOKEN
        param KEY = ""
        resource LISTS = "lists"
        python {
            class Reader(depot.Source):
                home = os.environ["HOUSE"], open("key.txt").read()
                def lower(self): return ["a", "b", KEY, TOKEN, "PIN"][:2]
            DATA = Reader().lower()
        }
        discrete Listed(str x) <- { return x.lower() in (LISTS / "words.txt").read_text() }
        discrete A(str x) <- learn Same using Same, Listed from DATA depends KEY end
        discrete B(str x) <- learn Same using Same, A from DATA with own.First() end
    """
    project.write("lists/words.txt", "a")
    found = []
    for secret in ("1234", "98765"):
        monkeypatch.setenv("TOKEN", secret)
        monkeypatch.setenv("HOUSE", secret)
        project.write("key.txt", secret)
        project.write("lists/.env", secret)
        project.write("depot.py", f"class Source:\n    def lower(self): return {secret}")
        project.build(spec.replace("PIN", secret), f"-DKEY={secret}")
        found.append(contents(project).files)
    assert found[0] == found[1]


def test_a_wheel_still_checks_what_its_features_were(project, shipped, monkeypatch):
    monkeypatch.setenv("MARK", "!")
    project.write("marks.py", "def marked(text, mark): return text + mark")
    project.write("base.lbj", "import os\nparam MARK = os.environ['MARK']")
    spec = """
        from base_lbj import MARK
        from marks import marked
        param DATA = ["a", "b"]
        discrete A(str x) <- learn { return x } using { return marked(x, MARK) } from DATA end
    """
    project.build(spec.replace("(x, MARK)", "(MARK, x)")).A.save("other.lbjmodel")
    project.build(spec).A.save("same.lbjmodel")
    files = shipped()
    assert "features read: MARK\n" in shipped.told
    installed = loaded(project, files, shipped.site)
    installed.A.load("same.lbjmodel")
    with pytest.raises(lbj.ModelError, match="other features"):
        installed.A.load("other.lbjmodel")
    monkeypatch.setenv("MARK", "?")
    with pytest.warns(RuntimeWarning), pytest.raises(lbj.ModelError, match="MARK"):
        lbj.load(shipped.site / "spec_lbj")


QUOTING = """
    from lbj.text import NGrams
    param DATA = [("refund card 4111222233334444", "billing"), ("it crashes", "support")] * 3
    discrete Team(tuple x) <- learn { return x[1] } using NGrams(x[0], 1, 2) from DATA end
"""


def test_models_quote_no_training_text_unless_their_names_are_asked_for(project, shipped):
    joint = """
    discrete Other(tuple x) <- learn { return x[1] } using NGrams(x[0], 1, 1) end
    inference Both head tuple x { subjectto { out Other(x); } learn from DATA with CRF() end }
    """
    explained = project.build(QUOTING + joint).Team.explain(("a refund",))
    files = shipped()
    assert not holders(files, "4111222233334444") and "same answers for Team, Both." in shipped.told
    assert loaded(project, files, shipped.site).Team.explain(("a refund",)) == pytest.approx(explained)
    named = shipped("spec.lbj", "--feature-names")
    assert len(holders(named, "4111222233334444")) == 2 and "models, with their features' names" in shipped.told
    # A running application must never find another model under a name that it knows.
    assert not [name for name in files.keys() & named.keys() if "/models/" in name]


def test_a_learner_that_reads_names_is_refused_by_default(project):
    project.write("own.py", LEARNS.replace("label): pass", "label): self.last = features[0].name"))
    project.build("    import own" + QUOTING.replace(" end", " with own.First() end"))
    result = project.lbjc("package", "spec.lbj")
    assert result.status == 1 and "--feature-names" in result.err and not Path("dist").exists()
