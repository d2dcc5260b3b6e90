import numpy as np
import pytest
from support import MOOD

import lbj
from lbj._storage import file

TWO = MOOD + "    discrete Twin(tuple x) <- learn Label using Words from DATA end\n"


def test_another_process_in_another_folder_gets_the_same_scores(project, tmp_path_factory):
    spec = project.build(MOOD)
    script = """
        import sys
        from spec_lbj import DATA, Mood
        print(Mood._core.store.state, [name for name in ("textx", "jinja2", "highspy", "lbjc") if name in sys.modules])
        print(Mood.scores(("good bad poor",)), Mood.test(DATA).accuracy)
    """
    result = project.python("-c", script, cwd=tmp_path_factory.mktemp("elsewhere"))
    assert result.out == f"None []\n{spec.Mood.scores(('good bad poor',))} {project.metrics['Mood']['accuracy']}\n"


def test_saving_and_loading_keeps_every_score(project):
    mood = project.build(MOOD).Mood
    mood.train([("meh", "flat")])
    expected = mood.scores(("meh good",))
    mood.save("saved")
    fresh = project.load().Mood
    fresh.load("saved")
    assert fresh.scores(("meh good",)) == expected


def test_an_untrained_package_imports_and_says_how_to_build(project):
    mood = project.build(MOOD, "--no-train").Mood
    with pytest.raises(lbj.NotTrained, match=r"Mood has no model yet. Run `lbjc build spec.lbj`"):
        mood(("good",))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda own, other: own.write_bytes(own.read_bytes()[:-9]), "cut short"),
        (lambda own, other: own.write_bytes(b""), "cut short"),
        (lambda own, other: own.write_bytes(other.read_bytes()), "the model of Twin, not of Mood"),
        (lambda own, other: own.write_bytes(b"\x80\x04 a pickle"), "not an lbj model"),
        (lambda own, other: own.unlink(), "cannot be read"),
    ],
)
def test_first_use_says_which_model_is_wrong_and_how_to_build_it(project, damage, message):
    project.build(TWO)
    own, other = sorted((project.folder / "spec_lbj" / "models").iterdir())
    damage(own, other)
    spec = project.load()
    with pytest.raises(lbj.ModelError, match=message) as caught:
        spec.Mood(("good",))
    assert own.name in str(caught.value) and "lbjc build spec.lbj" in str(caught.value)
    assert spec.Twin(("good",)) == "up"
    assert project.build(TWO).Mood(("good",)) == "up"


def test_a_change_to_any_byte_is_refused_and_the_model_stays(project):
    mood = project.build(MOOD).Mood
    (content,) = project.models().values()
    for position in range(len(content)):
        (project.folder / "altered").write_bytes(
            content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]
        )
        with pytest.raises(lbj.ModelError):
            mood.load("altered")
    assert mood(("good",)) == "up"


def test_a_newer_format_asks_for_an_upgrade(project):
    mood = project.build(MOOD).Mood
    (content,) = project.models().values()
    (project.folder / "newer").write_bytes(content[:8] + bytes([file.FORMAT + 1]) + content[9:])
    with pytest.raises(lbj.ModelError, match="Upgrade"):
        mood.load("newer")


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("weight_labels", np.full(99, 7, np.int32)),
        ("weight_counts", np.full(3, 10**6, np.int32)),
        ("weights", np.full(99, np.nan, np.float32)),
        ("key_sizes", np.full(2, 2**31, np.uint32)),
        ("keys", np.zeros((2, 2))),
    ],
)
def test_a_file_with_a_good_checksum_and_bad_arrays_is_refused(project, name, array):
    mood = project.build(MOOD).Mood
    header, arrays = file.unpack(*project.models().values(), "the model")
    (project.folder / "forged").write_bytes(file.pack(header, {**arrays, name: array}))
    with pytest.raises(lbj.ModelError, match="damaged"):
        mood.load("forged")


def test_a_failed_save_leaves_the_old_file(project, monkeypatch):
    mood = project.build(MOOD).Mood
    target = project.write("out/model", "old")

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(lbj.ModelError, match="No space"):
        mood.save(target)
    assert [path.read_text() for path in target.parent.iterdir()] == ["old"]


def test_a_model_with_many_labels_stores_only_the_weights_in_use(project):
    project.build("discrete A(int n) <- learn { return n % 300 } using { sense n } from range(6000) 2 rounds end")
    (content,) = project.models().values()
    assert len(content) < 6000 * 300 * 4 / 20


def test_a_tiny_strength_leaves_a_model_that_loads(project):
    spec = "discrete A(int n) <- learn { return n } using (real%) { sense n : 1e-12 } from range(3) end"
    assert project.build(spec).A.labels == (0, 1, 2)
