"""The thesis's tagger and the chain tagger in specs/pos."""

import gzip
import shutil

import pytest
from support import ROOT

from lbj.data import Sentence, read_conllu, tokens


@pytest.fixture
def example(project):
    ignore = shutil.ignore_patterns("*_lbj", ".lbjc")
    shutil.copytree(ROOT / "specs" / "pos", project.folder, dirs_exist_ok=True, ignore=ignore)
    return project


def test_the_greedy_tagger_needs_only_words_and_keeps_to_its_allowed_tags(example):
    example.report("-DTAGS=xpos", "-DWORD_EVIDENCE=2", "-DAFFIX_EVIDENCE=3", name="greedy.lbj")
    greedy = example.load("greedy_lbj")
    sentence = Sentence.of(["The", "dog", "zorbed", "a", "cat", "."])
    assert greedy.Tagger.batch(sentence) == ["DT", "NN", "VBD", "DT", "NN", "."]
    assert set(greedy.Known.scores(sentence[0])) == {"DT"}
    assert set(greedy.Unknown.scores(sentence[2])) == {"VBD", "VBN", "VBP"}
    assert greedy.Tagger(Sentence.of(["the", "dog"] * 1000)[-1]) == "NN"


def test_the_taggers_beat_simpler_ones_on_a_part_of_ewt(example, corpora):
    for split, step in (("train", 16), ("dev", 8)):
        text = gzip.decompress((corpora / "ud-ewt" / f"en_ewt-ud-{split}.conllu.gz").read_bytes()).decode()
        example.write(f"{split}.conllu", "\n\n".join(text.split("\n\n")[::step]) + "\n\n")
    options = "-DTRAIN=train.conllu", "-DTEST=dev.conllu"
    plain = example.report(*options, name="pos.lbj")["metrics"]["Tag"]["accuracy"]
    for spec in ("greedy", "chain"):
        metrics = example.report(*options, name=f"{spec}.lbj")["metrics"]
        accuracy = example.load(f"{spec}_lbj").Tagger.test(tokens(read_conllu("dev.conllu"))).accuracy
        assert accuracy > plain + 0.01 > metrics["Baseline"]["accuracy"] + 0.03
