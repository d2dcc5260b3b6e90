"""The dependency parser gives legal trees, and the benchmark that says so can tell when it does not."""

import importlib
import random

import pytest
from manual import copied
from support import ROOT

from lbj.data import Sentence, read_conllu


@pytest.fixture
def study(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("parsing_study")


def test_the_benchmark_knows_each_way_to_be_no_tree(study):
    assert study.is_legal([(2, 1), (0, 2), (2, 3)], 3)
    two_tops, cycle, no_head = [(0, 1), (0, 2), (2, 3)], [(0, 1), (3, 2), (2, 3)], [(2, 1), (0, 2)]
    two_heads = [(3, 1), (2, 1), (0, 2), (2, 3)]
    assert not any(study.is_legal(arcs, 3) for arcs in (two_tops, cycle, no_head, two_heads))


def test_any_words_get_a_legal_tree_and_the_builds_score_counts_pruned_heads(project, study):
    copied(project, "parsing")
    metrics = project.report("-DKEPT=1", name="parsing.lbj")["metrics"]
    spec, sentences = project.load("parsing_lbj"), list(read_conllu(project.folder / "data" / "test.conllu"))
    score = study.attachment_score(sentences, study.parsed(spec, sentences))
    assert 0.5 < score < 1 and metrics["Parsing(Arc)"]["uas"] == pytest.approx(score)

    chance, words = random.Random(0), [(t.form, t.upos, t.xpos) for s in sentences for t in s]
    lengths = range(1, 30, 4)
    jumbled = [
        Sentence("id form upos xpos", [(str(n), *word) for n, word in enumerate(chance.sample(words, length), 1)])
        for length in lengths
    ]
    assert all(map(study.is_legal, study.parsed(spec, jumbled), lengths))
