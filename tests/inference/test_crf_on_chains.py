"""The CRF's own loop for chains, against its general loop and against the likelihood that the marginals give."""

import math

import numpy as np
import pytest
from chains import DECLARED, model

from lbj._joint import crf, pieces
from lbj._joint.ascent import Ascent

CHAIN = "out Tag(s[0]); forall (t in s.tokens[1:]) @Transition(t); @WellFormed(s); penalty 0.5 : Tag(s[0]) !: 'I';"
ALLOWING = DECLARED.replace(" end", ' allowed (["O", "B"] if t.form == "o" else None) end')


def test_it_learns_what_the_general_loop_does(project, monkeypatch, calls):
    monkeypatch.setattr(crf, "MOST_PASSES", 2)
    loops = calls(pieces, "ChainLikelihood")
    spec = project.build(model("DATA[:1] 1 rounds with CRF()", CHAIN, tag=ALLOWING))
    # Among them are latent values, a gold value that is not allowed, and gold values that break the rule.
    heads = [*spec.DATA, *map(spec.sentence, ["b/B x/? i/I y/?", "b/B o/I", "o/O i/I", "o/O x/? o/O i/I"])]
    start, found = dict(spec.M.weights.items()), []
    for _ in range(2):
        loops.clear()
        for key in list(spec.M.weights):
            spec.M.weights[key] = start.get(key, 0)
        spec.M.train(heads, rounds=2)
        found.append((len(loops), dict(spec.M.weights.items())))
        monkeypatch.setattr(pieces, "chains_in", lambda *_, **__: None)
    (by_chain, own), (by_general, usual) = found
    assert (by_chain, by_general) == (1, 0) and len(own) > 15
    assert own == pytest.approx(usual, abs=1e-3)


def test_each_piece_of_a_long_chain_is_learned_given_the_gold_values_outside_it(project, monkeypatch):
    for name, value in {"SMALLEST_GRADIENT": 0, "MOST_PASSES": 1}.items():
        monkeypatch.setattr(crf, name, value)
    monkeypatch.setattr(pieces, "LONG", 8)
    monkeypatch.setattr(pieces, "PIECE", 3)
    spec = project.build(model("DATA[:9] 1 rounds with CRF(l2=0, learning_rate=500)", CHAIN, tag=DECLARED))
    # A cut needs a gold value on each side, so the second moves from 6 to 8.
    s, cuts = spec.sentence("b/B x/I i/I y/O b/B x/I y/? x/B o/O b/B i/I x/O"), [(0, 3), (3, 8), (8, 9), (9, 12)]
    golds = [(spec.Tag, t, t.tag) for t in s.tokens if t.tag != "?"]

    def likelihood(key, change):
        spec.M.weights[key] = change
        chance = spec.M.marginals(s).probability
        spec.M.weights[key] = 0
        outside = ([each for each in golds if not first <= each[1].index < stop] for first, stop in cuts)
        return sum(math.log(chance(golds) / chance(each)) for each in outside)

    for key in (keys := list(spec.M.weights)):
        spec.M.weights[key] = 0
    slopes = {key: 32 * (likelihood(key, 1 / 64) - likelihood(key, -1 / 64)) for key in keys}
    # In huge units, AdaGrad's sums stay at 1. The steps are then a thousandth of the gradients, and so hardly interact.
    monkeypatch.setattr(crf, "Ascent", lambda weights, _: Ascent(weights, np.full(99, 5e5, "f")))
    spec.M.train([s], rounds=1)
    assert {key: 1000 * spec.M.weights[key] for key in keys} == pytest.approx(slopes, abs=0.02)
    assert sum(abs(each) > 0.3 for each in slopes.values()) > 4


def test_a_broken_rule_costs_a_long_head_only_one_piece(project):
    document = 'sentence("o/O i/I " + "b/B x/I y/O " * 60)'
    spec = project.build(model(f"[{document}, *[sentence('o/O')] * 2] with CRF()", CHAIN))
    assert spec.Chunk.batch(spec.sentence("b/? x/? y/?").tokens) == ["B", "I", "O"]
