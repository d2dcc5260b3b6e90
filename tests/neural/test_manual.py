"""The pages and examples that need PyTorch or other large libraries."""

import importlib
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from manual import NEURAL_PAGES, copied, run_page
from support import ROOT

# The last test runs this page, since spaCy lets a process define a component only once.
SERVING = ROOT / "docs" / "serving.md"


@pytest.mark.parametrize("page", [page for page in NEURAL_PAGES if page != SERVING], ids=lambda page: page.name)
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


def test_the_service_answers_every_request_while_models_are_swapped(project, monkeypatch):
    run_page(project, monkeypatch, SERVING)
    answers = {"1.0.0": "billing", "1.1.0": "refunds"}
    with TestClient(importlib.import_module("service").app) as client, ThreadPoolExecutor(4) as pool:
        seen = []
        for version in [*answers] * 10:
            asked = [pool.submit(client.get, "/team", params={"text": "please refund me"}) for _ in range(20)]
            assert client.put(f"/model/{version}").status_code == 200
            seen += [each.result().json() for each in asked]
        assert client.put("/model/9.9").status_code == 404
    assert client.put("/model/1.1.0").status_code == 200
    in_another_worker = "import service; print(service.team('please refund me')['team'])"
    assert project.python("-c", in_another_worker).out == "refunds\n"
    assert {(each["version"], each["team"]) for each in seen} == {*answers.items()}
