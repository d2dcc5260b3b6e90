"""The search for a temperature, apart from any model."""

import numpy as np
import pytest

from lbj._classifiers.temperatures import Judge, fitted, judge_of_scores


@pytest.mark.parametrize("scale", [0.02, 0.6, 1, 7, 3000])
def test_the_true_temperature_is_found_in_few_trials_at_any_scale(scale):
    chance = np.random.default_rng(0)
    logits = 2 * chance.normal(size=(20_000, 4))
    golds = (logits + chance.gumbel(size=logits.shape)).argmax(axis=1)
    judge, trials = judge_of_scores("", scale * logits, golds, has_spread=False), []
    temperature, _ = fitted(Judge(lambda each: trials.append(each) or judge.under(each)))
    assert temperature.sharpness * scale == pytest.approx(1, rel=0.03)
    assert len(trials) <= 16
