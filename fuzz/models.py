"""Fuzzes the loading of models: `python fuzz/models.py -max_total_time=600`, with atheris installed.

Loading a file must succeed, or raise ModelError and keep the old model. Whatever is then done with a model that loaded
must give a result or an LbjError. tests/runtime/test_forged_models.py runs the same trial under Hypothesis.
"""

import contextlib
import hashlib
import importlib
import io
import json
import math
import subprocess
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np

LEARNERS = {
    "Plain": ("discrete", "Kind", "MulticlassPerceptron()"),
    "Declared": ('discrete{"a", "b", "c", "d"}', "Kind", "SparseMIRA(average=True)"),
    "Many": ("discrete", "{ return x.n % 37 }", "MulticlassPerceptron()"),
    "Bayes": ("discrete", "Kind", "NaiveBayes()"),
    "Averaged": ("discrete", "Odd", "SparseAveragedPerceptron()"),
    "Winnow": ("discrete", "Odd", "SparseWinnow()"),
    "Passive": ("discrete", "Odd", "PassiveAggressive(1)"),
    "Confident": ("discrete", "Odd", "SparseConfidenceWeighted()"),
    "Network": ("discrete", "Kind", "SparseNetworkLearner(BinaryMIRA())"),
    "Adaptive": ("discrete", "{ return x.n % 37 }", "AdaGrad()"),
    "Sets": ("discrete%", "Kinds", "MultiLabelLearner()"),
    "Ridge": ("real", "Size", "RidgeRegression()"),
    "Descent": ("real", "Size", "StochasticGradientDescent(0.01)"),
    "Mux": ("discrete", "Kind", "MuxLearner()"),
    "MuxBayes": ("discrete", "Kind", "MuxLearner(NaiveBayes())"),
    "MuxRidge": ("real", "Size", "MuxLearner(RidgeRegression())"),
    "Closed": ("discrete", "Pair", "MultiAspect(split, rules=RULES)"),
    "Open": ("discrete", "Pair", "MultiAspect(split, closed=False, top_k=2, compose=join, rules=RULES)"),
    "Own": ("discrete", "Kind", "Counting()"),
    "Tuned": ("discrete", "Kind", "Counting({{1, 2}}) cval 2"),
    "Machine": ("discrete", "Kind", "SupportVectorMachine()"),
    "Wrapped": ("discrete", "Kind", "Sklearn(MultinomialNB())"),
}

SPEC = """
from collections import namedtuple

import lbj
import numpy as np
from sklearn.naive_bayes import MultinomialNB

python {
    Item = namedtuple("Item", "n kind")
    DATA = [Item(n, "abc"[n % 3]) for n in range(40)]
    # With a label and features that training has not met.
    MORE = [*DATA[:5], Item(41, "d")]
    HEADS, MORE_HEADS = [DATA[at : at + 4] for at in range(0, 40, 4)], [MORE[:3], MORE[3:]]
    RULES = [({"kind": "a"}, {"digit": "0"}, 0.5)]

    def split(label):
        return dict(zip(("kind", "digit"), str(label)))

    def join(parts):
        return "".join(map(str, parts.values()))

    class Counting(lbj.Learner):
        def __init__(self, step=1):
            self.step, self.counts, self.sums = step, {}, np.zeros(2)

        def learn(self, features, label):
            self.counts[label] = self.counts.get(label, 0.0) + self.step

        def scores(self, features):
            return self.counts

        def state(self):
            return self.counts, self.sums, {1}

        def restore(self, state):
            counts, self.sums, _ = state
            self.counts = {label: float(count) for label, count in counts.items()}
}

mixed% Inputs(Item x) <- { sense "kind" : x.kind; sense "rest" : x.n % 5; sense "size" : 1 + x.n / 20 }
discrete Kind(Item x) <- { return x.kind }
discrete Odd(Item x) <- { return x.n % 2 == 1 }
discrete Pair(Item x) <- { return x.kind + str(x.n % 2 + (x.kind == "c")) }
discrete% Kinds(Item x) <- { senseall {x.kind, "abc"[x.n % 2]} }
real Size(Item x) <- { return x.n / 10 }

LEARNED

factor Start(Item x) <- Declared(x)
factor Link(Item x, Item y) <- Plain(x), Plain(y) using Inputs

constraint Chain(list xs) {
    @Start(xs[0]);
    forall (i in range(1, len(xs))) @Link(xs[i - 1], xs[i]);
}
constraint Rules(list xs) {
    forall (x in xs) Plain(x) :: "a" => Declared(x) !: "b";
    penalty learn : atmost 1 of (x in xs) Plain(x) :: "a";
    penalty auto : exists (x in xs) Sets(x) has "c";
}

inference Joint head list xs {
    subjectto { @Chain(xs); @Rules(xs); }
    learn from HEADS 2 rounds with StructuredPerceptron({{0.1, 0.2}}) cval 2 end
}
inference Markov head list xs { subjectto { @Chain(xs); } learn from HEADS with HiddenMarkov() end }
inference Searched head list xs { subjectto { @Rules(xs); } learn from HEADS 1 round with LocalPerceptron() end }
inference Borrowing head list xs {
    subjectto { forall (x in xs) Mux(x) :: Bayes(x) \\/ Open(x) :: "a0"; exactly 1 of (x in xs) Many(x) :: 3; }
}
""".replace(
    "LEARNED",
    "\n".join(
        f"{returns} {name}(Item x) <- learn {labeler} using Inputs from DATA with {learner} end"
        for name, (returns, labeler, learner) in LEARNERS.items()
    ),
)
INFERENCES = ["Joint", "Markov", "Searched"]
# These feed their scores to the solvers, through the inference Borrowing.
BORROWED = ["Mux", "Bayes", "Open", "Many"]

NUMBERS = [0, 1, -1, 2, 3, 33, 0.5, -2, 1e-30, 1e-320, 1e6, 9e37, 3e38, -3e38, 1e308, -1e308, 2**31 - 1, 2**62, 10**400]
NUMBERS += [math.inf, -math.inf, math.nan]
ODDITIES = [*NUMBERS, None, True, False, "", "a", "1", "hard", "\ud800", "MultiAspect", [], {}, [[]], ["a"], [0, ""]]
DTYPES = ["bool", "uint8", "int32", "uint32", "int64", "float16", "float32", "float64"]


# Each mutation takes `pick`, which chooses one item of a sequence.


def mutated_bytes(content, pick):
    start = pick(range(len(content) + 1))
    added = bytes(pick(range(256)) for _ in range(pick(range(4))))
    return content[:start] + added + content[start + pick([len(added), 0, 1, 8, len(content)]) :]


def mutated_array(array, pick):
    def with_number(where):
        copied = array.copy()
        with contextlib.suppress(OverflowError, ValueError):
            copied.reshape(-1)[where] = pick(NUMBERS)
        return copied

    flat, at = array.reshape(-1), pick(range(array.size + 1))
    return pick(
        [
            lambda: with_number(slice(at, at + 1)),
            lambda: with_number(slice(at, None)),
            lambda: with_number(slice(None)),
            lambda: np.roll(array, at),
            lambda: flat[:at],
            lambda: np.resize(flat, pick([array.size + 1, 2 * array.size, 5000])),
            lambda: (array if array.dtype.kind != "U" else np.ones(array.shape)).astype(pick(DTYPES)),
            lambda: np.resize(flat, pick([(), (1,), (1, array.size), (array.size, 1), (2, 2)])),
            lambda: np.zeros((2**40, 0), array.dtype),
        ]
    )()


def mutated_json(value, pick):
    """Changes one place, at any depth."""
    root = [json.loads(json.dumps(value))]
    places = [(root, 0)]
    for parent, key in places:
        if isinstance(child := parent[key], dict | list):
            places += [(child, each) for each in (child if isinstance(child, dict) else range(len(child)))]
    (parent, key), (donor, donor_key) = pick(places), pick(places)
    other = json.loads(json.dumps(donor[donor_key]))
    match pick(["replace", "replace", "copy", "add", "remove"]):
        case "copy":
            parent[key] = other
        case "add" if isinstance(parent, list):
            parent.insert(key, pick([parent[key], other, "z"]))
        case "remove" if parent is not root:
            del parent[key]
        case _:
            parent[key] = pick(ODDITIES)
    return root[0]


def mutated_archive(content, pick):
    """What skops stores: a schema, and a file for each array."""
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(result := io.BytesIO(), "w") as target:
        chosen = pick(source.namelist())
        for name in source.namelist():
            member = source.read(name)
            if name == chosen == "schema.json":
                member = json.dumps(mutated_json(json.loads(member), pick)).encode()
            elif name == chosen:
                np.save(saved := io.BytesIO(), mutated_array(np.load(io.BytesIO(member)), pick))
                member = saved.getvalue()
            target.writestr(name, member)
    return result.getvalue()


def forged(content, stranger, pick):
    """A changed model file, mostly with a correct checksum. `stranger` is another model to take parts from."""
    from lbj._storage import file

    (header, arrays), (other_header, other_arrays) = file.unpack(content, ""), file.unpack(stranger, "")
    originals = dict(arrays)
    for _ in range(pick([1, 1, 1, 2, 3])):
        name = pick(sorted(originals))
        match pick(["array"] * 6 + ["header"] * 4 + ["inside"] * 3 + ["swap", "drop", "learner", "payload", "raw"]):
            case "array":
                arrays[name] = mutated_array(originals[name], pick)
            case "inside" if "state" in originals:
                state = mutated_json(json.loads(originals["state"].tobytes()), pick)
                arrays["state"] = np.frombuffer(json.dumps(state).encode(), np.uint8)
            case "inside" if "estimators" in originals:
                arrays["estimators"] = np.frombuffer(mutated_archive(originals["estimators"].tobytes(), pick), np.uint8)
            case "swap":
                arrays[name] = other_arrays.get(name, originals[pick(sorted(originals))])
            case "drop":
                arrays.pop(name, None)
            case "learner" if isinstance(header, dict):
                header["learner"] = other_header.get("learner")
                arrays = pick([other_arrays | arrays, arrays | other_arrays])
            case "payload":
                payload = mutated_bytes(file.pack_unchecked(header, arrays), pick)
                return content[:12] + hashlib.sha256(content[8:9] + payload).digest() + payload
            case "raw":
                return mutated_bytes(pick([content, stranger]), pick)
            case _:
                header = mutated_json(header, pick)
    return file.pack(header, arrays)


def uses(spec, name, path):
    """What an application may do with a model."""
    model = getattr(spec, name)
    if name in INFERENCES:
        problem = lambda: model.problem(spec.HEADS[0])  # noqa: E731
        reading = [lambda: model.best(spec.HEADS[1], 2), lambda: model.weights @ problem().features(problem().solve())]
        changing = [lambda: model.train(spec.HEADS[:2], 1), lambda: model.train(spec.MORE_HEADS, 1)]
    else:
        item = spec.DATA[1]
        reading = [lambda: model.batch(spec.MORE), lambda: model.scores(item), lambda: model.explain(item)]
        reading += [lambda: spec.Borrowing.solve(spec.HEADS[0])] * (name in BORROWED)
        changing = [lambda: model.learn(spec.MORE[-1]), lambda: model.learn(item), lambda: model.train(spec.MORE, 1)]
        if name in ("Open", "Closed"):
            reading += [lambda: model.aspects(item), lambda: model.partial(item, 1), lambda: repr(model.rules)]
            changing.insert(0, lambda: model.add_label("a2"))
    return [*reading, lambda: model.save(path), *changing[:-1], *reading[:1], changing[-1], *reading]


class Trials:
    def __init__(self, spec, folder):
        """`spec` is the package that SPEC builds."""
        self.spec, self.folder = spec, folder
        for name in (*LEARNERS, *INFERENCES):
            getattr(spec, name).save(folder / name)

    def run(self, name, pick):
        """Whether the forgery loaded."""
        import lbj

        model, path = getattr(self.spec, name), self.folder / "forged"
        own, stranger = (self.folder / each for each in (name, pick([*LEARNERS, *INFERENCES])))
        before = model._core.store.load()
        # NumPy warns of the overflows that forged numbers bring.
        with warnings.catch_warnings(action="ignore"):
            path.write_bytes(forged(own.read_bytes(), stranger.read_bytes(), pick))
            try:
                model.load(path)
            except lbj.ModelError:
                assert model._core.store.load() is before
                return False
            try:
                for use in uses(self.spec, name, self.folder / "saved"):
                    with contextlib.suppress(lbj.LbjError):
                        use()
            finally:
                model.load(own)
        return True


def main():
    import atheris

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "spec.lbj").write_text(SPEC)
        subprocess.run([sys.executable, "-m", "lbjc", "build", "spec.lbj"], cwd=folder, check=True)
        sys.path.insert(0, name)
        with atheris.instrument_imports(include=["lbj"]):
            trials = Trials(importlib.import_module("spec_lbj"), folder)

        def run(data):
            provider = atheris.FuzzedDataProvider(data)
            pick = lambda options: options[provider.ConsumeIntInRange(0, len(options) - 1)]  # noqa: E731
            trials.run(pick([*LEARNERS, *INFERENCES * 3]), pick)

        limits = ["-timeout=20", "-rss_limit_mb=1536", "-max_len=64", "-len_control=0"]
        atheris.Setup([sys.argv[0], *limits, *sys.argv[1:]], run)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
