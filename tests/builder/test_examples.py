"""Every example builds on its sample, and reaches its figures on its corpus."""

import re
import shutil

import pytest
from manual import NEURAL_EXAMPLES, copied
from support import ROOT

import lbj

EXAMPLES = sorted(each for each in (ROOT / "specs").glob("*/*.lbj") if each.parent.name not in NEURAL_EXAMPLES)


@pytest.mark.parametrize("spec", EXAMPLES, ids=lambda spec: spec.stem)
def test_an_example_builds_with_no_arguments_and_its_application_runs(project, spec):
    copied(project, spec.parent.name)
    # The application uses the spec that is named after its folder.
    for name in dict.fromkeys([spec.name, f"{spec.parent.name}.lbj"]):
        result = project.lbjc("build", name)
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


def test_entities_and_relations_on_conll04(project, corpora):
    copied(project, "entity_relation")
    train, dev = (corpora / "conll04" / "json" / f"conll04_{split}.json" for split in ("train", "dev"))
    report = project.report(f"-DTRAIN={train}", f"-DTEST={dev}", name="entity_relation.lbj")
    relations, spec = report["metrics"]["Joint(Relation)"], project.load("entity_relation_lbj")
    assert relations["macro_f1"] > relations["local_macro_f1"] and report["statements"]["Joint"][0]["violated"]
    related = [p for s in spec.read_sentences(dev) for p in s.pairs if spec.RelationType(p) != "none"]
    types = [(spec.EntityType(p.first), spec.EntityType(p.second)) for p in related]
    assert related and types == [spec.SIGNATURES[spec.RelationType(p)] for p in related]


def test_relations_from_the_raw_tokens_of_conll04(project, corpora):
    copied(project, "relations")
    train, dev = (corpora / "conll04" / "json" / f"conll04_{split}.json" for split in ("train", "dev"))
    report = project.report(f"-DTRAIN={train}", f"-DTEST={dev}", name="relations.lbj")
    assert report["metrics"]["Facts(Kind)"]["span_f1"] >= 0.81
    assert report["metrics"]["Facts(Relation)"]["relation_f1"] >= 0.60
    for name, kinds, annotated in (("Kind", "spans", 893), ("Relation", "relations", 343)):
        assert sum(each["support"] for each in report["tests"][f"Facts({name})"][kinds]) == annotated


def test_set_cover_on_its_published_map(project, corpora):
    copied(project, "set_cover")
    project.report(f"-DCITY={corpora / 'setcover' / 'example.txt'}", name="set_cover.lbj")
    spec = project.load("set_cover_lbj")
    assert spec.Placement.solve(spec.read_city(spec.CITY)).objective == -3


def test_rules_help_a_citation_model_that_has_few_examples(project, corpora):
    copied(project, "citations")
    lines = (corpora / "cora-citations" / "cora.tagged.txt").read_text().splitlines()
    project.write("train.txt", "\n".join(lines[::25]))
    project.write("test.txt", "\n".join(lines[1::10]))
    project.write("plain.txt", re.sub("<.*?>", "", "\n".join(lines[2::5])))
    files = "-DTRAIN=train.txt", "-DTEST=test.txt", "-DUNLABELLED=plain.txt"
    before, after = (project.report(*files, f"-DCYCLES={n}", name="citations.lbj")["metrics"] for n in (0, 1))
    assert before["Ruled(Field)"]["accuracy"] > before["Chain(Field)"]["accuracy"] + 0.03
    assert after["Chain(Field)"]["accuracy"] > before["Chain(Field)"]["accuracy"] + 0.03


def test_a_chain_model_on_conll2000(project, corpora):
    shutil.copy(ROOT / "benchmarks" / "specs" / "window.lbj", project.folder)
    train, test = (corpora / "conll2000" / name for name in ("train.txt.gz", "test.txt"))
    metrics = project.report(f"-DTRAIN={train}", f"-DTEST={test}", name="window.lbj")["metrics"]
    assert metrics["Chunking(Tag)"]["span_f1"] >= 0.934


def test_aspects_on_nlupp(project, corpora, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from command_corpora import modules, nlupp

    spec = project.build((ROOT / "benchmarks" / "specs" / "commands.lbj").read_text())
    train, test = nlupp(corpora, range(16)), nlupp(corpora, range(16, 20))
    spec.LEARNER = lbj.MultiAspect(modules, {label for _, label in train + test})
    spec.Command.forget()
    spec.Command.train(train)
    seen = {label for _, label in train}
    assert spec.Command.test(test).accuracy >= 0.58
    assert spec.Command.test([each for each in test if each[1] not in seen]).accuracy >= 0.45
