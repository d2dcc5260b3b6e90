"""Stored vectors are computed once, and never stale."""

import contextlib
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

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


@pytest.mark.parametrize("damage", ["file", "vector", "schema", "columns"])
def test_damage_costs_only_time(project, computed, damage):
    computed()
    models = project.models()
    if damage == "file":
        store(project).write_bytes(b"not a database" * 100)
    elif damage == "schema":
        content = store(project).read_bytes()
        store(project).write_bytes(content[:47] + b"\x09" + content[48:])
    else:
        database = sqlite3.connect(store(project))
        database.execute(
            "UPDATE vectors SET vector = zeroblob(8)" if damage == "vector" else "ALTER TABLE owners DROP COLUMN lasts"
        )
        database.commit()
        database.close()
    assert computed(SPEC.replace("from WORDS", "from list(WORDS)")) == ALL and project.models() == models
    assert computed() == []


def test_a_damaged_store_is_closed_before_it_is_removed_as_windows_requires(project, computed, monkeypatch):
    computed()
    store(project).write_bytes(b"not a database" * 100)
    connections, connect, unlink = [], sqlite3.connect, Path.unlink

    def connect_and_keep(*arguments, **named):
        connections.append(connect(*arguments, **named))
        return connections[-1]

    def unlink_unless_open(path, **named):
        for each in connections if path.suffix == ".sqlite" else ():
            with contextlib.suppress(sqlite3.ProgrammingError):
                each.cursor()
                raise PermissionError(13, "The file is being used by another process")
        unlink(path, **named)

    monkeypatch.setattr(sqlite3, "connect", connect_and_keep)
    monkeypatch.setattr(Path, "unlink", unlink_unless_open)
    assert computed(SPEC.replace("from WORDS", "from list(WORDS)")) == ALL
    assert computed() == []


def test_force_computes_each_once_more(computed):
    computed()
    assert computed(SPEC, "--force", "--dry-run") == computed(SPEC.replace("from WORDS", "from list(WORDS)")) == []
    assert computed(SPEC, "--force") == ALL


SERVED = SPEC.replace("uuid\n", "uuid, subprocess\n").replace(
    'open("scale.txt").read()', "subprocess.check_output([sys.executable, '-S', '-c', 'print(1)'])"
)


def test_after_a_read_that_cannot_be_seen_they_hold_for_one_build(project, computed):
    assert computed(SERVED) == computed(SERVED) == ALL
    assert "Even uses a child process" in project.lbjc("build", "spec.lbj").err


def test_they_hold_while_the_value_of_depends_does(project, computed):
    def spec(version):
        return SERVED.replace("from WORDS", f"from WORDS depends {version}")

    assert computed(spec(1)) == ALL
    assert computed(spec(1).replace("using Size", "using Lower, Size"), "-j", "2") == []
    assert computed(spec(2)) == ALL
    with contextlib.closing(sqlite3.connect(store(project))) as database:
        assert database.execute("SELECT count(*) FROM vectors").fetchone() == (len(ALL),)


def test_a_body_that_asks_for_the_mode_has_vectors_for_each(project, computed):
    spec = SPEC.replace("return encode(words)", "return encode(words) if is_training() else [[9, 0]] * len(words)")
    plain = project.build(spec.replace("stored", "")).Long.scores("a"), project.metrics
    assert computed(spec) == sorted(ALL * 2)
    assert (project.load().Long.scores("a"), project.report("--force")["metrics"]) == plain
    assert computed(spec.replace("from WORDS", "from list(WORDS)")) == []


def test_a_file_that_compiled_code_reads_drops_them(project, computed):
    spec = SPEC.replace("uuid\n", "uuid\n    from safetensors.numpy import load_file\n")
    spec = spec.replace('open("scale.txt").read()', 'load_file("scale.safetensors")["x"][0]')
    for scale in (1, 2):
        save_file({"x": np.float32([scale])}, "scale.safetensors")
        assert computed(spec) == ALL
    assert computed(spec.replace("from WORDS", "from list(WORDS)")) == []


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
