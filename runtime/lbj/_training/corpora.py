"""From training heads to a corpus."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np

from lbj._classifiers.scoring import Scorer
from lbj._errors import TrainingError, brief
from lbj._inference.grounding import Grounding
from lbj._inference.heads import GroundHead
from lbj._inference.inference import InferenceCore
from lbj._joint.corpus import LATENT, Corpus
from lbj._joint.model import JointModel
from lbj._packages import modes
from lbj._packages.ahead import refusing_reuse
from lbj._packages.declaration import FOLD
from lbj._statements import FACTOR
from lbj._storage.conventions import Conventions
from lbj._training.corpus_builder import CorpusBuilder, Counted, Extracted
from lbj._training.objectives import Unlabelled, Untrained
from lbj._training.schemes import classifiers_in_iob1

_HEADS_COMPARED = 50


class Elsewhere(NamedTuple):
    """What other parts of the data, or a guide, have shown. Keys name the classifiers and factors being trained."""

    labels: Mapping[str, list[Any]]
    kinds: Mapping[str, Sequence[int]]
    # The classifiers whose tags are in IOB1, or None to decide that from these heads.
    iob1: Collection[str] | None


def _list_labels(inference: InferenceCore, objective: Untrained, heads: Sequence[Any]) -> bool:
    """Give the objective the heads' gold labels, and say whether any was new."""
    golds: defaultdict[Scorer, list[Any]] = defaultdict(list)
    for ground in GroundHead.each(Grounding(inference.ground, Unlabelled(objective)), heads):
        for classifier, _, own in ground.golds():
            if objective.is_trained(classifier):
                golds[classifier] += [label for gold in own for label in gold or ()] if classifier.is_multi else own
    return objective.meet(golds)


def gives_golds(inference: InferenceCore, heads: Sequence[Any], corpus: Corpus) -> bool:
    """Whether these seem to be the corpus's heads, in its order. A sample tells a shuffled reader from a steady one."""
    start = JointModel(inference.name, tables={each.name: each.table for each in corpus.trainees})
    start.conventions = corpus.conventions
    builder = CorpusBuilder(inference, Untrained(inference, start if corpus.trainees else None, bool(corpus.trainees)))
    sample = slice(None, None, max(len(heads) // _HEADS_COMPARED, 1))
    stored = [each.tolist() for each in np.split(corpus.heads.golds, corpus.heads.gold_starts[1:])[sample]]
    with modes.entered(modes.Mode()):
        golds = map(builder.gold, GroundHead.each(builder.grounding, heads[sample]))
        return [None if each is None else each.tolist() for each in golds] == stored


def extract(
    inference: InferenceCore,
    given: Iterable[Any],
    start: JointModel | None,
    *,
    is_joint: bool,
    counted: Counted = iter,
    unlabelled: Sequence[Any] = (),
    elsewhere: Elsewhere | None = None,
) -> Extracted:
    """Ground the training heads and extract their features. With `elsewhere`, they need have no gold value."""
    heads, fold_starts = list[Any](), []
    for head in refusing_reuse(given, f"{inference.name} keeps its training heads"):
        if head is FOLD:
            fold_starts.append(len(heads))
        else:
            heads.append(head)
    if not heads and not unlabelled:
        raise TrainingError(f"{inference.name} has nothing to learn from: the data has no heads.")
    with modes.entered(modes.Mode()):
        objective = Untrained(inference, start, is_joint)
        labels, objective.kinds, iob1 = elsewhere or Elsewhere({}, {}, None)
        iob1 = classifiers_in_iob1(inference, objective, heads) if iob1 is None else iob1
        objective.model.conventions = objective.model.conventions.joined(Conventions(iob1=frozenset(iob1)))
        objective.meet(
            {each: labels[name] for each in inference.classifiers if (name := objective.name_of(each)) in labels}
        )
        builder = (
            _builder_with_heads(inference, objective, heads, counted) if heads else CorpusBuilder(inference, objective)
        )
        builder.add_unlabelled(unlabelled)
        extracted = builder.finish(start, fold_starts)
    if is_joint and elsewhere is None and not extracted.golds:
        raise TrainingError(f"{inference.name} has nothing to learn from: {_why_no_golds(heads, extracted.corpus)}.")
    return extracted


def _why_no_golds(heads: Sequence[Any], corpus: Corpus) -> str:
    if len(corpus.heads.golds):
        return "none of its variables has a gold value"
    if all(isinstance(head, Sized) and not len(head) for head in heads):
        which = "its one head is" if len(heads) == 1 else f"all its {len(heads):,} heads are"
        return f"{which} empty. Check the files and the code that its `from` clause reads"
    return f"its rules mention no variable of any head. The first head is {brief(heads[0])}"


def only_labels(corpus: Corpus) -> dict[str, Any]:
    """For each classifier that is trained, and whose gold values are all one label, that label."""
    heads = corpus.heads
    met = {at: set[int]() for at, each in enumerate(corpus.trainees) if not (each.is_factor or each.is_multi)}
    for shape, start in zip(heads.shapes, heads.gold_starts, strict=False):
        if all(len(each) > 1 for each in met.values()):
            break
        owners, choices = np.frombuffer(corpus.distinct_shapes[shape].variables, np.int32).reshape(-1, 2).T
        for trainee, own in met.items():
            own |= {*heads.golds[start + choices[owners == trainee]].tolist()} - {LATENT}
    alone = ((corpus.trainees[at], min(own)) for at, own in met.items() if len(own) == 1)
    return {trainee.name: trainee.table.labels[0].values[index] for trainee, index in alone}


def _builder_with_heads(
    inference: InferenceCore, objective: Untrained, heads: Sequence[Any], counted: Counted
) -> CorpusBuilder:
    has_rules = any(each.kind != FACTOR for each in inference.statements())
    builder = CorpusBuilder(inference, objective)
    if builder.add_all_by_length(heads, counted):
        return builder
    builder = CorpusBuilder(inference, objective)
    if objective.is_joint and not has_rules and builder.add_all_without_rules(counted(heads)):
        return builder
    if any(map(objective.lacks_labels, inference.classifiers)):
        _list_labels(inference, objective, heads)
    # An earlier model's labels are usually all that there are, so the heads are listed only if one turns out to be new.
    # Rules that read the labels may also mention more variables once there are some.
    while not (builder := CorpusBuilder(inference, objective)).add_all(counted(heads)):
        if not _list_labels(inference, objective, heads):
            raise TrainingError(
                f"{inference.name} met other labels each time that it ran. Give it lists, not iterators."
            )
    return builder
