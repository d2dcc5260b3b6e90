"""The pages and examples that need PyTorch."""

import re

import pytest
from manual import NEURAL_PAGES, copied, run_page


@pytest.mark.parametrize("page", NEURAL_PAGES, ids=lambda page: page.name)
def test_the_examples_run(project, monkeypatch, page):
    run_page(project, monkeypatch, page)


def test_an_encoder_beats_the_words_on_few_examples(project):
    copied(project, "encoder")
    metrics = project.report(name="encoder.lbj")["metrics"]
    assert metrics["Intent"]["accuracy"] >= 0.75 > metrics["FromWords"]["accuracy"]
    assert project.python("app.py", "my handbag was snatched").out == "'my handbag was snatched' -> card_lost\n"


def test_a_network_trains_under_each_loss(project):
    copied(project, "neural")
    project.report(name="neural.lbj")
    figures = re.findall(r"under the rules, ([\d.]+)%", project.python("train.py").out)
    assert len(figures) == 3 and min(map(float, figures)) >= 50
