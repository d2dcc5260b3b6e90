"""The semantic role labeller obeys its rules, and the benchmark that says so can tell when it does not."""

import importlib
import shutil

import pytest
from support import ROOT

import lbj


def copy_example(project):
    ignore = shutil.ignore_patterns("*_lbj", ".lbjc")
    shutil.copytree(ROOT / "specs" / "srl", project.folder, dirs_exist_ok=True, ignore=ignore)


@pytest.fixture
def study(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("srl_study")


@pytest.mark.parametrize(
    ("answer", "broken"),
    [
        ({(0, 1): "ARG0", (1, 2): "R-ARG0", (3, 4): "C-ARG0", (4, 5): "ARGM-TMP", (5, 6): "ARGM-TMP"}, {}),
        ({(8, 9): "ARG0"}, {"filter": 1}),
        ({(0, 3): "ARG0", (2, 3): "ARG1"}, {"overlap": 1}),
        ({(0, 1): "ARG1", (2, 3): "ARG1"}, {"repeated core role": 1}),
        ({(0, 1): "ARG1", (2, 3): "R-ARG0"}, {"reference": 1}),
        ({(0, 1): "C-ARG1", (2, 3): "ARG1"}, {"continuation": 1}),
        ({(0, 1): "ARG2"}, {"legal role": 1}),
    ],
)
def test_the_benchmark_counts_each_broken_rule(study, answer, broken):
    assert study.violations(answer, rejected={(8, 9)}, legal={"ARG0", "ARG1"}) == broken


def test_span_scores_count_a_gold_argument_that_nothing_covers(study):
    gold, answer = {(0, 1): "ARG0", (2, 5): "ARG1", (5, 6): "ARG2"}, {(0, 1): "ARG0"}
    assert study.span_scores([gold], [answer]) == pytest.approx((100, 100 / 3, 50))


def test_inference_mends_every_broken_rule_and_raises_f1(project, corpora, study):
    copy_example(project)
    sentences = study.joined(corpora, project.folder, "dev").read_text("utf-8").split("\n\n")
    train = project.write("train.txt", "\n\n".join(sentences[::2]))
    held_out = project.write("held_out.txt", "\n\n".join(sentences[1::2]))
    project.report("-DTRAIN=train.txt", name="srl.lbj")
    spec = project.load("srl_lbj")
    predicates = list(spec.read_predicates(held_out))

    legal = study.legal_core_roles(list(spec.read_predicates(train)), spec.FRAME_COUNT)
    without, with_rules = study.all_violations(spec, predicates, legal)
    assert set(without) >= set(study.RULES) - {"overlap"} and not with_rules

    golds = [p.gold for p in predicates]
    local, constrained = (
        study.span_scores(golds, system(spec, predicates))[2] for system in (study.role_alone, study.inferred)
    )
    assert constrained > max(local, 72)


def test_an_object_and_its_head_word_cannot_both_be_arguments(project):
    copy_example(project)
    project.report(name="srl.lbj")
    spec = project.load("srl_lbj")
    took = next(p for p in spec.read_predicates(spec.TRAIN) if p.lemma == "take")
    _, phrase, head = took.candidates
    assert (repr(phrase), repr(head)) == ("'a walk'", "'walk'")
    with pytest.raises(lbj.Infeasible, match="NoOverlap"):
        spec.Roles.solve(took, fix=[(spec.Role, phrase, "ARG1"), (spec.Role, head, "ARGM-PRR")])
