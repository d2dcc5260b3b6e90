"""The losses against enumeration and finite differences."""

import itertools
import math
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from given import SPEC, objectives

import lbj
from lbj.torch import likelihood_loss, semantic_loss

LOSSES = [likelihood_loss, semantic_loss]
TEXTS = ["a/B b/I x/O", "a/? b/B c/?", "a/O", "c/O b/O a/B"]


@pytest.fixture
def spec(project):
    return project.build(SPEC)


def batch(spec, inference, *, is_shared=True, texts=TEXTS):
    """Heads, tensors, and a function from such tensors to `scores`."""
    torch.manual_seed(0)
    heads = [*map(spec.sentence, texts)]
    tokens = [t for s in heads for t in s]
    shapes = [(len(tokens), 3), (3, 3) if is_shared else (len(tokens), 3, 3), (len(heads), 2)]

    def scores(tags, pairs, topics=None):
        more = {spec.Topics: (heads, topics)} if inference is spec.Whole else {}
        return {spec.Tag: (tokens, tags), spec.Transition: pairs if is_shared else (tokens, pairs), **more}

    return heads, [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes], scores


@pytest.mark.parametrize("name", ["Line", "Whole", "Moody"])
def test_values_match_enumeration(spec, name):
    heads, tensors, scores = batch(spec, inference := getattr(spec, name))
    given = scores(*tensors)

    def chance(variable, value):
        if variable.classifier is spec.Mood:
            return spec.Mood.probabilities(variable.item)[value]
        objects, tensor = given[variable.classifier]
        row = tensor[objects.index(variable.item)].detach()
        if variable.classifier is spec.Tag:
            return row.softmax(0)[variable.labels.index(value)].item()
        return math.prod(
            torch.sigmoid(x if label in value else -x).item() for label, x in zip(variable.labels, row, strict=True)
        )

    for head, likelihood, semantic in zip(heads, *(loss(inference, heads, given) for loss in LOSSES), strict=True):
        variables, found = objectives(inference, head, given)
        gold = inference.problem(head).gold
        matching = [score for values, score in found.items() if gold.items() <= {*zip(variables, values, strict=True)}]
        assert likelihood.item() == pytest.approx(
            np.logaddexp.reduce([*found.values()]) - np.logaddexp.reduce(matching)
        )
        assert semantic.item() == pytest.approx(
            -math.log(sum(math.prod(map(chance, variables, each)) for each in found))
        )


@pytest.mark.parametrize(
    ("loss", "name", "is_shared"), [*itertools.product(LOSSES, ["Line", "Whole", "Moody"], [True, False])]
)
def test_gradients_match_finite_differences(spec, loss, name, is_shared):
    heads, tensors, scores = batch(spec, inference := getattr(spec, name), is_shared=is_shared)
    assert torch.autograd.gradcheck(lambda *given: loss(inference, heads, scores(*given)), tensors)
    loss(inference, heads, scores(*tensors)).sum().backward()
    assert tensors[0].grad.abs().max() > 0.05


def test_the_inferences_own_factor_weights_count(spec):
    heads, (tags, pairs, _), scores = batch(spec, spec.Line)
    given = scores(tags, pairs.float().double())
    expected = likelihood_loss(spec.Line, heads, given)
    for (i, left), (j, right) in itertools.product(enumerate("OBI"), repeat=2):
        spec.Line.weights["Transition", (left, right), "(bias)"] = pairs[i, j].item()
    assert torch.allclose(likelihood_loss(spec.Line, heads, {spec.Tag: given[spec.Tag]}), expected)


def test_each_call_sees_its_heads_as_they_are_now(spec):
    heads, tensors, scores = batch(spec, spec.Line)
    for epoch in range(3):
        before = likelihood_loss(spec.Line, heads[epoch:] + heads[:epoch], scores(*tensors))
    assert len(spec.RUNS) == 3 * len(heads)
    heads[2][0].tag = "B"
    assert likelihood_loss(spec.Line, [heads[2]], scores(*tensors))[0] != before[0]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_any_float_type(spec, loss, dtype):
    heads, tensors, scores = batch(spec, spec.Whole)
    narrow = [each.detach().to(dtype).requires_grad_() for each in tensors]
    found = loss(spec.Whole, heads, scores(*narrow))
    assert torch.allclose(found, loss(spec.Whole, heads, scores(*(each.double() for each in narrow))).float())
    found.sum().backward()
    assert narrow[0].grad.dtype == dtype and narrow[0].grad.isfinite().all()


@pytest.mark.parametrize("loss", LOSSES)
def test_huge_and_impossible_scores(spec, loss):
    heads, (tags, pairs, topics), scores = batch(spec, spec.Whole)
    tags = (1e4 * tags.detach()).index_put((torch.tensor(0), torch.tensor(0)), torch.tensor(-math.inf).double())
    found = loss(spec.Whole, heads, scores(tags.requires_grad_(), pairs, topics))
    found.sum().backward()
    assert found.isfinite().all() and found.max() > 1e3 and tags.grad.isfinite().all()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("mode", ["another default device", "compiled", "autocast"])
def test_the_losses_are_the_same_in_each_of_pytorchs_modes(spec, loss, mode):
    heads, (tags, pairs, topics), scores = batch(spec, spec.Whole)

    def step(tags):
        return loss(spec.Whole, heads, scores(2 * tags, pairs.detach().numpy(), topics)).sum()

    expected = step(tags)
    # "meta" stands for a GPU, with the scores themselves on the CPU.
    with {"another default device": torch.device("meta"), "autocast": torch.autocast("cpu")}.get(mode, nullcontext()):
        found = (torch.compile(step, backend="aot_eager") if mode == "compiled" else step)(tags)
        (gradient,) = torch.autograd.grad(found, tags)
    assert found == expected and torch.equal(gradient, *torch.autograd.grad(expected, tags))


def test_gold_that_breaks_a_rule_has_no_gradient(spec):
    heads, tensors, scores = batch(spec, spec.Line, texts=["a/O b/I", "a/B"])
    found = likelihood_loss(spec.Line, heads, scores(*tensors))
    found.sum().backward()
    assert found.isinf().tolist() == [True, False]
    assert (tensors[0].grad.abs().sum(1) > 0).tolist() == [False, False, True]


def test_refusals(spec):
    heads, tensors, scores = batch(spec, spec.Line, texts=["a/b"])
    for loss in LOSSES:
        with pytest.raises(lbj.Infeasible, match="Never"):
            loss(spec.Never, heads, scores(*tensors))
        with pytest.raises(lbj.ConstraintError, match=r"Tag need the shape \(1, 3\)"):
            loss(spec.Line, heads, scores(tensors[0].T, *tensors[1:]))
    with pytest.raises(lbj.LbjError, match="'b' is not among"):
        likelihood_loss(spec.Line, heads, scores(*tensors))
    with pytest.raises(lbj.ConstraintError, match="no gradient through the normalizer of Tag"):
        likelihood_loss(spec.Squashed, heads, scores(*tensors))
    assert semantic_loss(spec.Line, [], scores(*tensors)).shape == (0,)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_second_derivative_is_refused(spec, loss):
    s, logits = spec.sentence("a/B b/I"), torch.zeros(2, 3, requires_grad=True)
    with pytest.raises(lbj.ConstraintError, match="no second derivatives"):
        torch.autograd.grad(loss(spec.Line, [s], {spec.Tag: (s.tokens, logits)}).sum(), logits, create_graph=True)
