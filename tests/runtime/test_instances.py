"""`lbj.load`: models as values."""

import gc
import importlib
import pickle
import shutil
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import lbj
from lbj._packages import loading

BASE = """
    python { CALLS = [] }
    discrete Low(tuple x) cached <- learn { return x[1] } using { CALLS.append(x); sense x[0] }
        from [("a", "old"), ("b", "new")] end
"""
SPEC = """
    from dataclasses import dataclass
    from base_lbj import Low, CALLS
    import helper
    python {
        @dataclass
        class Item:
            __slots__ = ("word",)
            word: str
    }
    resource WORDS = "words"
    table Sizes = {"a": 1}
    discrete Said(tuple x) <- { return helper.say(Sizes["a"], WORDS.read_text()) }
    inference Rules head tuple x { subjectto { penalty learn : Low(x) :: "old"; } }
    discrete Final(tuple x) <- Rules(Low)
    inference Slots head Item i { subjectto { out Low((i.word,)); } }
    discrete Size(Item i) <- scores { return {1: 1} }
    discrete Kept(Item i) <- Slots(Size)
"""
SWAPPED = [("a", "new"), ("b", "old")] * 20
A = ("a",)


@pytest.fixture
def imported(project):
    project.write("base.lbj", BASE)
    project.write("words", "one")
    project.write("helper.py", "class Own: pass\ndef say(size, word): return f'{size} {word}'")
    return project.build(SPEC)


def test_each_instance_has_its_own_models_caches_and_imported_packages(imported):
    first, second = lbj.load("spec_lbj"), lbj.load("spec_lbj")
    assert [each.Final(A) for each in (first, second, imported)] == ["old"] * 3
    calls = second.Low(A) and len(second.CALLS)
    first.Low.train(SWAPPED)
    assert second.Low(A) == "old" and len(second.CALLS) == calls and first.CALLS is not second.CALLS
    assert [each.Final(A) for each in (first, second, imported)] == ["new", "old", "old"]
    assert set(dir(first)) >= {name for name in dir(imported) if not name.startswith("__")}
    assert first.__name__ == "spec_lbj" and sys.modules["spec_lbj"] is imported


def test_a_rebuild_disturbs_no_instance_and_the_next_has_all_of_it(project, imported):
    old = lbj.load("spec_lbj")
    project.write("base.lbj", BASE.replace('"old"), ("b", "new"', '"new"), ("b", "old"'))
    project.write("words", "two")
    project.build(SPEC.replace('{"a": 1}', '{"a": 2}'))
    new = lbj.load("spec_lbj")
    assert [(each.Final(A), each.Said(A)) for each in (old, new)] == [("old", "1 one"), ("new", "2 two")]


def test_a_build_that_ends_while_it_loads(project, imported, monkeypatch):
    builds, read_models = ['{"a": 2}'], loading.Loader.read_models

    def interrupted(loader):
        _ = loader.main
        if builds:
            project.build(SPEC.replace('{"a": 1}', builds.pop()))
        read_models(loader)

    monkeypatch.setattr(loading.Loader, "read_models", interrupted)
    assert lbj.load("spec_lbj").Sizes["a"] == 2


def test_a_dropped_instance_is_freed(imported):
    instance = lbj.load("spec_lbj")
    instance.Final(A), instance.Kept(instance.Item("a")), instance.Low.test([("a", "old")])
    kept = [weakref.ref(each) for each in (instance, instance.Low, instance.Item, instance.Low._core.store.state)]
    module = instance.Item.__module__
    del instance
    # A class that a weak table knew goes in a second pass.
    gc.collect(), gc.collect()
    assert [each() for each in kept] == [None] * 4
    # Another library may be going through sys.modules while the collector runs.
    assert "Item" not in vars(sys.modules[module])
    lbj.load("spec_lbj")
    assert module not in sys.modules


def test_the_users_modules_are_shared_unless_they_are_others(project, imported):
    assert lbj.load("spec_lbj").helper.Own is imported.helper.Own
    for name in ("spec_lbj", "base_lbj"):
        shutil.copytree(name, f"v2/{name}")
    project.write("v2/helper/__init__.py", "from .speech import say")
    project.write("v2/helper/speech.py", "def say(size, word): return 'other'")
    (project.folder / "v2/spec_lbj").rename("v2/model")
    other = lbj.load("v2/model")
    assert (other.Said(A), imported.Said(A)) == ("other", "1 one") and other.Rules.weights["Rules#1"] == 0


@pytest.mark.parametrize(
    "helper",
    [
        "from base_lbj import Low\ndef say(size, word): return Low(('a',))",
        "def say(size, word):\n    from base_lbj import Low\n    return Low(('a',))",
        "import app.direct\ndef say(size, word): return app.direct.Low(('a',))",
        "from app import direct, kinds\ndef say(size, word): return direct.Low(('a',))",
    ],
)
def test_a_module_that_imports_a_spec_leads_to_the_instances_own(project, imported, helper):
    project.write("app/direct.py", "from base_lbj import Low")
    project.write("app/kinds.py", "class Kind: pass")
    project.write("helper.py", helper + "\nfrom app.kinds import Kind")
    imported, instance = project.build(SPEC), lbj.load("spec_lbj")
    instance.Low.train(SWAPPED)
    assert (instance.Said(A), imported.Said(A)) == ("new", "old") and instance.helper.Kind is imported.helper.Kind


@pytest.mark.parametrize("first", ["lbj.load('spec_lbj')", "__import__('spec_lbj')"])
def test_a_module_that_was_edited_since_the_process_imported_it_is_run_again(project, imported, first):
    edit = "open('helper.py', 'w').write('def say(size, word): return \"edited\"')"
    script = f"import lbj; old = {first}; {edit}; print(old.Said(()), lbj.load('spec_lbj').Said(()))"
    assert project.python("-c", script).out == "1 one edited\n"


def test_another_version_behind_a_link_that_is_swapped(project, imported):
    project.write("lib/speech.py", "def say(size, word): return word")
    project.write("helper.py", "def say(size, word):\n    from lib import speech\n    return speech.say(size, word)")
    project.build(SPEC)
    shutil.copytree(project.folder, other := project.folder.with_name(project.folder.name + "2"))
    (other / "lib/speech.py").write_text("import time\ntime.sleep(0.05)\ndef say(size, word): return 'other ' + word")
    (link := project.folder / "current").symlink_to(other)
    instance = lbj.load("current/spec_lbj")
    link.unlink()
    (other / "lib/speech.py").unlink()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(instance.Said, [A] * 4)) == ["other one"] * 4


def test_an_imported_package_that_stands_elsewhere_is_still_its_own(imported):
    shutil.copytree("spec_lbj", "only/spec_lbj")
    instance = lbj.load("only/spec_lbj/resources/..")
    instance.Low.train(SWAPPED)
    assert (instance.Final(A), imported.Final(A)) == ("new", "old")


def test_an_instance_travels_whole_to_another_process(project, imported):
    instance = lbj.load("spec_lbj")
    instance.Low.train(SWAPPED)
    assert pickle.loads(pickle.dumps(instance.Final)) is instance.Final
    assert pickle.loads(pickle.dumps(instance.Item("a"))) == instance.Item("a")
    (project.folder / "sent").write_bytes(pickle.dumps([instance.Final, instance.Said]))
    project.build(SPEC.replace('{"a": 1}', '{"a": 2}'))
    script = "import pickle; print([each(('a',)) for each in pickle.load(open('sent', 'rb'))])"
    assert project.python("-c", script).out == "['new', '1 one']\n"


def test_a_pickle_of_the_first_release_opens(imported):
    assert pickle.loads(b"clbj._classifiers.declared\n_imported\n(Vspec_lbj\nVFinal\n(dtR.") is imported.Final


def test_errors_name_the_spec_and_the_folder(imported):
    with pytest.raises(IndexError) as caught:
        lbj.load("spec_lbj").Final(())
    assert "base.lbj:2: raised from this line of the spec" in caught.value.__notes__
    with pytest.raises(lbj.ModelError, match=r"spec\.lbj is not a package that lbjc built"):
        lbj.load("spec.lbj")


@pytest.mark.parametrize("folder", [".", "../library"])
def test_a_module_that_the_application_imported_first_is_not_trusted_after_an_edit(project, folder):
    helper = project.write(f"app/{folder}/helper.py", "WORD = 'old'")
    project.write("app/spec.lbj", "import helper\ndiscrete Word(str x) <- { return helper.WORD }")
    code = "import helper, lbjc; print(lbjc.build('spec.lbj').helper is helper)"
    assert project.python("-c", code, cwd="app", PYTHONPATH=str(helper.parent)).out == "True\n"
    edited = "import helper, lbjc; open(helper.__file__, 'w').write('WORD = 1'); print(lbjc.build('spec.lbj').Word(''))"
    assert project.python("-c", edited, cwd="app", PYTHONPATH=str(helper.parent)).out == "1\n"


HELPER = """
import functools
STOP = {"a", "the"}
COUNTS = {"calls": 0}
CACHE, MODEL = {}, None
SEEN = []
def count(): COUNTS["calls"] += 1
def cut(word, size=3, *, mark="-"): return word[:size] + mark
@functools.cache
def lower(word): return word.lower()
class Word:
    @property
    def size(self): return 1
    @staticmethod
    def kind(): return "noun"
"""


def test_a_module_that_the_application_imported_is_shared_by_its_content_and_not_its_time(project):
    project.write("helper.py", HELPER)
    project.build("import helper\ndiscrete Word(str x) <- { return helper.cut(x) }")

    def is_shared(old, new):
        project.write("helper.py", HELPER)
        sys.modules.pop("helper", None)
        helper = importlib.import_module("helper")
        helper.count(), helper.SEEN.append(1)
        project.write("helper.py", HELPER.replace(old, new))
        return lbj.load("spec_lbj").helper is helper

    assert is_shared("", "") and is_shared("import functools", "import functools  # A comment.")
    edits = [
        ('"the"', '"an"'),
        ("size=3", "size=4"),
        ('"-"', '"+"'),
        (".lower()", ".upper()"),
        ("return 1", "return 2"),
    ]
    edits += [('"noun"', '"verb"'), ("SEEN = []", "SEEN = []\nNEW = len(SEEN)"), ("def count", "def tally")]
    assert [edit for edit in edits if is_shared(*edit)] == []


def test_an_instance_takes_its_modules_to_a_process_that_has_newer_ones(project):
    project.write("helper.py", "WORD = 'old'")
    project.build("import helper\ndiscrete Word(str x) <- { return helper.WORD }")
    (project.folder / "sent").write_bytes(pickle.dumps(lbj.load("spec_lbj").Word))
    project.write("helper.py", "WORD = 'newer'")
    assert project.python("-c", "import pickle; print(pickle.load(open('sent', 'rb'))(''))").out == "old\n"
