"""The coreference example's inferences, against plain algorithms on its sample."""

import importlib
import itertools
import random
import shutil

import pytest
from structures import joined
from support import ROOT


@pytest.fixture
def spec(project):
    shutil.copytree(ROOT / "specs" / "coref", project.folder, dirs_exist_ok=True)
    project.report(name="coref.lbj")
    return project.load("coref_lbj")


def story(spec, name, count=None):
    document = importlib.import_module("corpus").read_document(spec.FOLDER / name)
    document.mentions = document.mentions[:count]
    return document


def links(solution, classifier):
    return set(solution.chosen(classifier))


def closure(document, pairs):
    groups = joined((each.first, each.second) for each in pairs)
    return {each for each in document.pairs if each.second in groups.get(each.first, ())}


def test_best_link_is_the_procedural_algorithm(spec):
    for document in (story(spec, "king"), story(spec, "farm")):
        best = [max(m.candidates, key=lambda p: spec.Link.scores(p)[True]) for m in document.mentions[1:]]
        assert links(spec.BestLink.solve(document), spec.Link) == set(filter(spec.Link, best)) != set()


def test_the_joint_model_is_consistent(spec):
    document = story(spec, "farm")
    girl, _, farm, *_ = document.mentions
    solution = spec.Joint.solve(document, fix=[(spec.Link, document.pair(girl, farm), True)])
    found = links(solution, spec.Link)
    assert all(solution[spec.EntityType, p.first] == solution[spec.EntityType, p.second] for p in found)
    assert {m for m in document.mentions if solution[spec.Anaphoric, m]} == {p.second for p in found}


def test_knowledge_reaches_through_transitivity(spec):
    document = story(spec, "farm")
    girl, _, _, she, him, *_ = document.mentions
    fixes = [(spec.Same, document.pair(girl, each), True) for each in (she, him)]
    assert document.pair(she, him) in links(spec.Clustering.solve(document, fix=fixes), spec.Same)
    found = links(spec.Informed.solve(document, fix=fixes[1:]), spec.Same)
    assert found == closure(document, found) and document.pair(girl, she) not in found


def test_connected_is_the_closure_of_the_links_whatever_the_path_length(spec):
    document, chance = story(spec, "captain", 6), random.Random(0)
    chain = {document.pair(*each) for each in itertools.pairwise(document.mentions[:5])}
    forests = [{chance.choice(m.candidates) for m in document.mentions[1:5] if chance.random() < 0.7} for _ in range(5)]
    for forest in (chain, *forests):
        fixes = [(spec.Link, pair, pair in forest) for pair in document.pairs]
        assert links(spec.InformedLinks.solve(document, fix=fixes), spec.Connected) == closure(document, forest)
