"""What a release stored must open whole in every later one. Never build these folders again."""

import json
import re
import shutil
from pathlib import Path

import pytest

import lbj
from lbj import _generated
from lbj._learners.base import Algorithm
from lbj._packages.package import FORMAT as PACKAGE_FORMAT
from lbj._storage.file import FORMAT as MODEL_FORMAT
from lbjc.codegen.module import PACKAGE_FORMAT as GENERATED_FORMAT

FOLDERS = sorted(path for path in Path(__file__).parent.iterdir() if path.name.isdecimal())
PROBES = [("red apple", "fruit red"), ("the green car é", "thing green"), ("red thing", "thing red")]


def observed(package):
    """Every declaration's answers, as flat lists that JSON can hold."""
    found = {"LIMIT": [package.LIMIT], "Lengths": [repr(dict(package.Lengths))]}
    if hasattr(package, "Arrays"):
        found["Arrays"] = [repr((each.dtype.name, each.tolist())) for each in package.Arrays.values()]
    for name, declared in vars(package).items():
        if isinstance(declared, lbj.Classifier) and not name.startswith("_"):
            results = [declared(x) for x in PROBES]
            if hasattr(declared, "scores") and name != "Ridge":
                results += [declared.scores(x) for x in PROBES]
            if name in ("Fielded", "Tempered", "Piloted"):
                results += [declared.probabilities(PROBES[0]), getattr(declared, "threshold", None)]
            found[name] = list(flat([results, declared.features(PROBES[1]) if name not in ("Outside", "Side") else []]))
        elif hasattr(declared, "solve"):
            solution = declared.solve(PROBES)
            found[name] = list(flat([solution.objective, [value for _, value in solution.items()]]))
            found[name] += [solution.probability] if name == "Field" else []
    return found


def flat(value):
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict | list | tuple | frozenset):
        for part in (
            value.items() if isinstance(value, dict) else sorted(value) if isinstance(value, frozenset) else value
        ):
            yield from flat(part)
    else:
        yield value


def observed_in_documents(package):
    sentence, spans = package.TEXTS[0], package.Name.spans("Eva joined Oslo Gas")
    return {
        "Detail": [*flat([(s.label, s.text, s.confidence) for s in package.Detail.spans("Eva Ek left in 1999 Al,")])],
        "Cheap": [package.Cheap.solve(sentence).objective],
        "Name": [*flat([(s.label, s.text, s.confidence) for s in spans])],
        "Relation": [*flat([package.Relation.scores(each) for each in sentence.relations])],
        "Linking": [package.Linking.marginals(package.NAMES).log_partition],
        "Script": [*flat([package.Script.scores(each) for each in ("दिल्ली", "北")])],
    }


def check(package, folder, observed=observed, name="expected"):
    expected = json.loads((folder / f"{name}.json").read_text("utf-8"))
    assert observed(package) == {
        name: [pytest.approx(value, rel=1e-5, abs=1e-6) if isinstance(value, float) else value for value in values]
        for name, values in expected.items()
    }


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


def test_a_stored_package_gives_its_answers_and_goes_on_learning(project, folder):
    for name in ("stored", "base"):
        shutil.copytree(folder / name, project.folder / name)
    package = project.load("stored")
    check(package, folder)
    check(lbj.load(folder / "stored"), folder)
    for learner in (package.Perceptron, package.Bayes, package.Confident, package.Ada, package.Own):
        before = learner.scores(PROBES[2])
        learner.train([("red thing", "thing green"), PROBES[2]] * 3)
        assert learner.scores(PROBES[2]) != before


def test_its_spec_still_compiles_and_takes_the_stored_models(project, folder):
    shutil.copytree(folder, project.folder, dirs_exist_ok=True)
    assert "stale" not in project.lbjc("predict", "stored.lbj", "Final", "--from", "DATA").err
    project.report("-DLIMIT=2", name="stored.lbj")
    package = project.load("stored")
    for model in (folder / "stored" / "models").iterdir():
        # A table has no `load`, and nor has a `scores` classifier.
        if not model.name.startswith(("Lengths", "Arrays", "Tempered")):
            getattr(package, model.name.partition("-")[0]).load(model)
    check(package, folder)


@pytest.mark.parametrize("folder", [each for each in FOLDERS if (each / "shipped").is_dir()])
def test_a_package_from_a_wheel_gives_its_answers_and_keeps_its_secrets(project, folder):
    shutil.copytree(folder / "shipped", project.folder / "shipped")
    package = project.load("shipped")
    assert package.Pet.batch([("purrs", 3), ("barks", 30.0)]) == ["cat", "dog"]
    assert "Pet#2:purrs" in package.Pet.explain(("purrs", 3))
    for hidden in (lambda: list(package.Pet.lexicon), lambda: package.DATA):
        with pytest.raises(lbj.LbjError):
            hidden()


@pytest.mark.parametrize("folder", [each for each in FOLDERS if (each / "documents").is_dir()])
def test_a_package_for_texts_and_structures_gives_its_answers(folder):
    check(lbj.load(folder / "documents"), folder, observed_in_documents, "documents")


def test_the_newest_folder_covers_the_present_formats():
    assert int(FOLDERS[-1].name) == MODEL_FORMAT == PACKAGE_FORMAT
    text = "".join(path.read_text("utf-8") for path in FOLDERS[-1].glob("*/__init__.py"))
    assert {*re.findall(r"format=(\d+)", text)} == {str(PACKAGE_FORMAT), str(GENERATED_FORMAT)} == {FOLDERS[-1].name}
    learners = {
        name for name in lbj.__all__ if isinstance(each := getattr(lbj, name), type) and issubclass(each, Algorithm)
    }
    assert {*_generated.__all__, *learners} - {"MulticlassPerceptron"} <= set(re.findall(r"\w+", text))
