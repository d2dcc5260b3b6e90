"""Stored vectors are computed once, and never stale."""

import sqlite3

import pytest

SPEC = """
    import os, sys, uuid
    from lbj.text import Lower
    param WORDS = ["a", "bb", "ccc", "dddd"]
    python {
        def encode(words):
            Path(f"{uuid.uuid4()}.log").write_text(" ".join(words))
            if sys._xoptions.get("die") in words:
                os._exit(9)
            return [[len(word), float(open("scale.txt").read())] for word in words]
    }
    vector Size(str words) stored <- batch 2 { return encode(words) }
    discrete Long(str w) <- learn { return len(w) > 2 } using Size from WORDS testFrom WORDS end
    discrete Even(str w) <- learn { return len(w) % 2 } using Size(w) from WORDS end
"""
ALL = ["a", "bb", "ccc", "dddd"]


@pytest.fixture
def computed(project):
    """Builds, and gives the words that were encoded."""
    project.write("scale.txt", "1")

    def build(spec=SPEC, *options):
        for log in project.folder.glob("*.log"):
            log.unlink()
        project.write("spec.lbj", spec)
        project.report(*options)
        return sorted(word for log in project.folder.glob("*.log") for word in log.read_text().split())

    return build


def store(project):
    (path,) = project.folder.glob(".lbjc/**/vectors.sqlite")
    return path


def test_learners_tests_and_later_builds_share_them(project, computed):
    assert computed() == ALL
    assert computed(SPEC.replace("using Size from", "using Size, Lower from")) == []
    assert computed(SPEC.replace('"dddd"]', '"dddd", "e"]')) == ["e"]
    assert not list(project.folder.glob("spec_lbj/**/*.sqlite"))


def test_workers_share_them(project, computed):
    assert set(computed(SPEC, "-j", "2")) == set(ALL)
    assert computed(SPEC.replace("using Size", "using Lower, Size"), "-j", "2") == []


def test_an_edit_to_its_code_or_its_files_drops_them(project, computed):
    computed()
    assert computed(edited := SPEC.replace("[len(word),", "[-len(word),")) == ALL
    # This step reads nothing itself, and must still notice the file.
    assert computed(edited := edited.replace("using Size(w)", "using Size(w), Lower")) == []
    project.write("scale.txt", "7")
    assert computed(edited) == ALL
    models = project.models()
    assert project.lbjc("clean", "spec.lbj").status == 0 and not list(project.folder.rglob("*.sqlite"))
    assert computed(edited) == ALL and project.models() == models


def test_a_killed_build_goes_on_where_it_stopped(project, computed):
    project.write("spec.lbj", SPEC)
    assert project.python("-Xdie=ccc", "-m", "lbjc", "build", "spec.lbj").status == 9
    assert computed() == ["ccc", "dddd"]


@pytest.mark.parametrize("damage", ["file", "vector"])
def test_damage_costs_only_time(project, computed, damage):
    computed()
    models = project.models()
    if damage == "file":
        store(project).write_bytes(b"not a database" * 100)
    else:
        database = sqlite3.connect(store(project))
        database.execute("UPDATE vectors SET vector = zeroblob(8)")
        database.commit()
        database.close()
    assert computed(SPEC.replace("from WORDS", "from list(WORDS)")) == ALL and project.models() == models


def test_arguments_that_are_equal_but_of_other_kinds_are_kept_apart(project):
    spec = project.build("""
        param KINDS = [1, 1.0, True, "1", b"1", (1,), ("1",)]
        vector Kind(object x) stored <- { return [repr(x) == repr(each) for each in KINDS] }
        discrete Class(int n) <- learn { return n } using Kind(KINDS[n]) from range(7) end
    """)
    assert spec.Class.batch(range(7)) == [*range(7)]


def test_an_argument_with_no_plain_content_is_refused(project):
    assert "Apply it to a part" in project.fail("""
        vector Size(dict x) stored <- { return [len(x)] }
        discrete Class(dict x) <- learn { return len(x) } using Size from [{}, {1: 2}] end
    """)
