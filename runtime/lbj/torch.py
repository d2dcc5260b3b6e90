"""Rules as losses for PyTorch. This needs the `torch` extra."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from lbj._classifiers.normalizers import affine
from lbj._classifiers.scoring import Scorer
from lbj._errors import ConstraintError, brief
from lbj._inference.given import Table, tables_in
from lbj._inference.inference import InferenceCore
from lbj._inference.losses import Loss, Slopes
from lbj.data._frames import with_same_rows

try:
    import torch
except ModuleNotFoundError as error:
    error.add_note("lbj.torch needs the `torch` extra. Install it: pip install torch")
    raise

__all__ = ["likelihood_loss", "semantic_loss"]


def likelihood_loss(inference: Any, heads: Iterable[Any], scores: Mapping[Any, Any]) -> torch.Tensor:
    """For each head, minus the log-probability of its gold values, under the rules and factors.

    `scores` is `{Tag: (objects, tensor)}`. Variables with no gold value are summed out. Gold values that break a hard
    rule give an infinite loss, with no gradient.
    """
    return _loss(inference, heads, scores, is_semantic=False)


def semantic_loss(inference: Any, heads: Iterable[Any], scores: Mapping[Any, Any]) -> torch.Tensor:
    """For each head, minus the log-probability that the hard rules hold, if each variable is drawn on its own.

    `scores` is `{Tag: (objects, tensor)}`, and a variable is drawn from the softmax of its row. No gold value is read.
    """
    return _loss(inference, heads, scores, is_semantic=True)


# The rules are grounded and summed by Python and compiled kernels, which torch.compile cannot trace.
@torch.compiler.disable  # type: ignore[misc, untyped-decorator, unused-ignore]
def _loss(inference: Any, heads: Iterable[Any], scores: Mapping[Any, Any], *, is_semantic: bool) -> torch.Tensor:
    if not isinstance(core := getattr(inference, "_core", None), InferenceCore):
        raise ConstraintError(f"A loss takes an inference first, not {brief(inference)}.")
    if isinstance(heads, Mapping):
        raise ConstraintError(f"A loss takes a list of heads. For one, write [head], not {brief(heads)}.")
    heads, scores = with_same_rows(heads, scores)
    if not (tables := tables_in(scores, core.objective)):
        raise ConstraintError("A loss needs scores, such as {Tag: (objects, tensor)}.")
    matrices = {owner: _matrix(core, table, is_semantic) for owner, table in tables.items()}
    arrays = {owner: each.detach().numpy() for owner, each in matrices.items()}
    slopes = Loss(core, tables, is_semantic=is_semantic).slopes(heads, arrays)
    losses = _PrecomputedLoss.apply(torch.cat([each.reshape(-1) for each in matrices.values()]), slopes)
    first = next((each.given for each in tables.values() if torch.is_tensor(each.given)), losses)
    # A sum over a whole head soon passes what half a float holds.
    return losses.to(torch.promote_types(first.dtype, torch.float32)).to(first.device)


def _matrix(inference: InferenceCore, table: Table, is_semantic: bool) -> torch.Tensor:
    """A row for each object, as `Loss` takes it. Sums are made on the CPU, in double precision."""
    owner, given = table.owner, table.given
    values = given.cpu().double() if torch.is_tensor(given) else torch.tensor(table.values, device="cpu")
    if not isinstance(owner, Scorer):
        return values.reshape(1, -1) if table.rows is None else values.flatten(1)
    if not owner.is_multi and len(values) and (empty := values.amax(1).isinf()).any():
        raise ConstraintError(f"The scores of {owner.name} leave no label possible in row {int(empty.int().argmax())}.")
    if not is_semantic:
        if (line := affine(inference.objective.normalizer(owner), len(table.labels))) is None:
            raise ConstraintError(
                f"The likelihood has no gradient through the normalizer of {owner.name}. "
                f"Write `{owner.name} normalizedby Scale(1)`, and normalize the tensor instead."
            )
        values = torch.where(values.isinf(), values, line[0] * values + values.new_tensor(line[1]))
    if owner.is_multi:
        values = torch.stack([torch.zeros_like(values), values], -1)
    return (values.log_softmax(-1) if is_semantic else values).flatten(1)


class _PrecomputedLoss(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """Losses whose gradients have already been worked out."""

    @staticmethod
    def forward(context: Any, scores: torch.Tensor, slopes: Slopes) -> torch.Tensor:
        context.slopes, context.size = slopes, len(scores)
        return scores.new_tensor(slopes.losses)

    @staticmethod
    def backward(context: Any, outer: torch.Tensor) -> tuple[torch.Tensor, None]:
        if torch.is_grad_enabled():
            raise ConstraintError("The losses of lbj.torch have no second derivatives, so create_graph must be False.")
        heads, places, gradient = map(torch.from_numpy, context.slopes[1:])
        return outer.new_zeros(context.size).index_add_(0, places, outer[heads] * gradient), None
