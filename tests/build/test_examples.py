"""Every example builds on its sample, and reaches its figures on its corpus."""

import shutil

import pytest
from support import ROOT

EXAMPLES = sorted((ROOT / "specs").glob("*/*.lbj"))


def copied(project, name):
    ignore = shutil.ignore_patterns("*_lbj", ".lbjc")
    shutil.copytree(ROOT / "specs" / name, project.folder, dirs_exist_ok=True, ignore=ignore)


@pytest.mark.parametrize("spec", EXAMPLES, ids=lambda spec: spec.stem)
def test_an_example_builds_with_no_arguments_and_its_application_runs(project, spec):
    copied(project, spec.parent.name)
    result = project.lbjc("build", spec.name)
    assert (result.status, result.err) == (0, "")
    application = project.python("app.py")
    assert application.status == 0 and application.out.strip(), application.err


def test_the_tagger_on_ewt(project, corpora):
    copied(project, "pos")
    train, test = (corpora / "ud-ewt" / f"en_ewt-ud-{split}.conllu.gz" for split in ("train", "test"))
    assert project.report(f"-DTRAIN={train}", f"-DTEST={test}", name="pos.lbj")["metrics"]["Tag"]["accuracy"] >= 0.938


def test_intents_on_banking77(project, corpora):
    copied(project, "intents")
    train, test = (corpora / "banking77" / f"{split}.csv" for split in ("train", "test"))
    metrics = project.report(f"-DTRAIN={train}", f"-DTEST={test}", name="intents.lbj")["metrics"]
    assert metrics["Intent"]["accuracy"] >= 0.88
