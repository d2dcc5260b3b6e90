"""Model files whose checksum is right, and whose content is not."""

import contextlib
import io
import json
import pickle
import runpy
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, Project

import lbj
from lbj._features.lexicon import Lexicon
from lbj._storage import file

FUZZER = runpy.run_path(str(ROOT / "fuzz" / "models.py"))


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("forged"))
    with contextlib.chdir(project.folder), pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [str(project.folder), *sys.path])
        yield FUZZER["Trials"](project.build(FUZZER["SPEC"]), project.folder)
        project.forget_modules()


@contextlib.contextmanager
def loaded(trials, name, **arrays):
    """The model, with these arrays of its file replaced."""
    model, path = getattr(trials.spec, name), trials.folder / name
    header, own = file.unpack(path.read_bytes(), name)
    Path("forged").write_bytes(file.pack(header, own | arrays))
    model.load("forged")
    try:
        yield model
    finally:
        model.load(path)


def stored(trials, name):
    return file.unpack((trials.folder / name).read_bytes(), name)[1]


def as_array(content):
    return np.frombuffer(content, np.uint8)


def test_a_forgery_is_refused_or_works(trials):
    outcomes = set()

    @settings(max_examples=20)
    @given(st.randoms(use_true_random=True))
    def run(chance):
        outcomes.update(trials.run(name, chance.choice) for name in (*FUZZER["LEARNERS"], *FUZZER["INFERENCES"]))

    run()
    assert outcomes == {False, True}


@pytest.mark.parametrize(
    ("name", "array", "change"),
    [
        ("Plain", "scale_counts", lambda own: own - 1e6),
        ("Plain", "scale_squares", lambda own: own.astype(np.int64)),
        ("Plain", "weight_counts", lambda own: np.pad(own, (0, 9))),
        ("Bayes", "totals", lambda own: own[:1]),
        ("Mux", "features", lambda own: own * 0),
        ("Mux", "features", lambda own: own + 99),
        ("Mux", "parts", lambda own: np.zeros((2**40, 0), own.dtype)),
        ("Wrapped", "width", lambda own: own + 2**40),
        ("Markov", "0 shared", lambda own: own[:1]),
    ],
)
def test_arrays_that_would_mislead_a_kernel_are_refused(trials, name, array, change):
    with (
        pytest.raises(lbj.ModelError, match="damaged"),
        loaded(trials, name, **{array: change(stored(trials, name)[array])}),
    ):
        pass


def test_scores_that_overflow_never_reach_a_solver(trials):
    with loaded(trials, "Many", weights=np.full_like(stored(trials, "Many")["weights"], -3e38)):  # noqa: SIM117
        with pytest.raises(lbj.LbjError, match="past what a float holds"):
            trials.spec.Borrowing.solve(trials.spec.HEADS[0])


@pytest.mark.parametrize("name", ["Bayes", "MuxBayes"])
def test_a_failed_step_on_a_new_label_leaves_no_trace(trials, name):
    with loaded(trials, name) as model:
        item = trials.spec.DATA[0]
        with pytest.raises(lbj.TrainingError, match="counts"):
            model.learn(item._replace(n=-99, kind="new"))
        model.learn(item)
        assert [*model.scores(item)] == ["a", "b", "c"]


def test_a_state_cannot_multiply_an_array(trials):
    state = as_array(json.dumps([{"array": "large"}] * 1000).encode())
    tracemalloc.start()
    with pytest.raises(lbj.ModelError), loaded(trials, "Own", state=state, large=np.zeros(10**5, np.uint8)):
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


def test_features_that_were_made_to_collide_are_told_apart():
    # A hash of plain multiplications cannot tell a word's top bit from two bits of the next word, under any seed.
    blocks = [np.array(words, "<u8").tobytes() for words in ([0, 0], [2**63, 2**63 + 2**34])]
    keys = [b"".join(blocks[number >> bit & 1] for bit in range(11)) for number in range(2**11)]
    keys += [b"a" * size for size in range(40)] + [bytes(size) for size in range(1, 40)]
    sizes = np.array([*map(len, keys)], np.uint32)
    lexicon = Lexicon.from_arrays({"keys": as_array(b"".join(keys)), "key_sizes": sizes})
    assert [*map(lexicon.find, keys)] == [*range(len(keys))]
    lexicon.truncate(1000)
    assert [*map(lexicon.find, keys)] == [*range(1000), *[None] * (len(keys) - 1000)]


class Tripwire:
    """Leaves a file if it is ever rebuilt."""

    def __init__(self):
        self.name = "tripped"

    def __setstate__(self, state):
        Path(state["name"]).touch()


def archive(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as target:
        for name, member in members.items():
            target.writestr(name, member)
    return content.getvalue()


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as source:
        return {name: source.read(name) for name in source.namelist()}


def test_a_pickle_or_an_untrusted_type_runs_nothing(trials):
    np.save(pickled_array := io.BytesIO(), np.array([Tripwire()]))
    members = members_of(stored(trials, "Wrapped")["estimators"].tobytes())
    pickled = pickle.dumps(Tripwire())
    for name, array, content in [
        ("Own", "state", pickled),
        ("Wrapped", "estimators", pickled),
        ("Wrapped", "estimators", skops.io.dumps([Tripwire()])),
        ("Wrapped", "estimators", archive(members | {n: pickled_array.getvalue() for n in members if ".npy" in n})),
    ]:
        with pytest.raises(lbj.ModelError), loaded(trials, name, **{array: as_array(content)}):
            pass
    Path("pickled").write_bytes(pickled)
    with pytest.raises(lbj.ModelError, match="not an lbj model"):
        trials.spec.Plain.load("pickled")
    assert not Path("tripped").exists()
    pickle.loads(pickled)
    assert Path("tripped").exists()


def test_an_estimator_that_unpacks_to_more_than_its_size_is_refused(trials):
    members = members_of(stored(trials, "Wrapped")["estimators"].tobytes())
    bomb = archive(members | {"schema.json": members["schema.json"] + b" " * 10**6}, zipfile.ZIP_DEFLATED)
    with pytest.raises(lbj.ModelError, match="unpacks"), loaded(trials, "Wrapped", estimators=as_array(bomb)):
        pass


@pytest.mark.parametrize("change", [lambda axes: [*axes, ["x", "y"]], lambda axes: [[*axes[0], "undeclared"]]])
def test_weights_for_other_variables_or_labels_are_refused(trials, change):
    header, arrays = file.unpack((trials.folder / "Searched").read_bytes(), "")
    header["tables"] = [[name, change(axes) if name == "Declared" else axes] for name, axes in header["tables"]]
    Path("forged").write_bytes(file.pack(header, arrays))
    with pytest.raises(lbj.ModelError, match="other variables or labels"):
        trials.spec.Searched.load("forged")
