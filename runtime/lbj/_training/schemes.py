"""Finding the scheme of an inference's gold tags, which `BIO` must know before any head is grounded."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from lbj._inference.grounding import Grounding
from lbj._inference.heads import GroundHead
from lbj._inference.inference import InferenceCore
from lbj._inference.objective import Objective
from lbj._metrics.tags import SchemeVotes
from lbj._training.objectives import Unlabelled
from lbj.data import Token


def classifiers_in_iob1(inference: InferenceCore, objective: Objective, heads: Sequence[Any]) -> frozenset[str]:
    """The names of the classifiers whose gold tags are in IOB1. Heads are read only until that is clear."""
    if not any(each.marks_spans for each in inference.reached(through_models=True)):
        return frozenset()
    votes: defaultdict[str, SchemeVotes] = defaultdict(SchemeVotes)
    for ground in GroundHead.each(Grounding(inference.ground, Unlabelled(objective)), heads):
        for classifier, variables, golds in ground.golds():
            votes[objective.name_of(classifier)].add(_in_order([each.item for each in variables], golds))
        if votes and all(each.is_decided for each in votes.values()):
            break
    return frozenset(name for name, each in votes.items() if each.is_iob1)


def _in_order(items: list[Any], tags: list[Any]) -> list[Any]:
    """The tags in the order of their tokens, which may not be the order in which rules mention them."""
    if not all(isinstance(each, Token) for each in items):
        return tags
    ranks = {id(each.sentence): rank for rank, each in enumerate(items)}
    places = [(ranks[id(each.sentence)], each.index) for each in items]
    return [tags[at] for at in sorted(range(len(tags)), key=places.__getitem__)]
