"""Constraint-driven learning (Chang, Ratinov and Roth, 2007): an inference labels heads, and training takes them in."""

from __future__ import annotations

import contextlib
import math
import operator
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lbj._classifiers.dataset import Dataset, DatasetBuilder
from lbj._classifiers.learned import LearnedCore
from lbj._errors import TrainingError, brief
from lbj._features.examples import Examples, Rows
from lbj._features.extractor import Extractor, Remembered
from lbj._features.lexicon import Lexicon
from lbj._features.row_buffer import RowBuffer
from lbj._inference.grounding import Grounding
from lbj._inference.heads import GroundHead
from lbj._inference.inference import InferenceCore
from lbj._inference.solution import SolutionCore
from lbj._joint.corpus import LATENT, Heads
from lbj._learners.base import Progress
from lbj._packages import modes
from lbj._packages.declaration import core_of
from lbj._packages.memo import key_for
from lbj._packages.package import Unbuilt
from lbj._packages.store import Store
from lbj._parameters import is_count
from lbj._statements import Infeasible
from lbj._training.corpora import extract
from lbj._training.objectives import Unlabelled
from lbj._training.recipes import Recipe
from lbj._training.trainer import Fitted, Trainer

DEFAULT_CYCLES = 4
# A model that sees all the features of its own answers only learns them by heart. So it sees several copies of each,
# and each copy lacks this share of its discrete features. Then a word learns from its context, and the other way round.
DROPOUT, COPIES = 0.6, 5
# The labelled examples are repeated until they are this share of all.
LABELLED_SHARE = 0.25


class Cycle(NamedTuple):
    heads: int
    infeasible: int
    values: int
    # How many differ from the cycle before.
    revised: int | None


class Mixture(NamedTuple):
    copies: int
    random: np.random.RandomState

    def repeats(self, labelled: int, guided: int) -> int:
        return max(round(self.copies * guided * LABELLED_SHARE / (1 - LABELLED_SHARE) / labelled), self.copies)

    def thinned(self, rows: Rows) -> list[Rows]:
        if self.copies == 1:
            return [rows]
        is_real = False if rows.strengths is None else rows.strengths != 1
        return [rows.keep((self.random.random_sample(len(rows.ids)) >= DROPOUT) | is_real) for _ in range(self.copies)]


class _Student(ABC):
    """The classifier or the inference that learns from a guide's answers."""

    def __init__(self, core: Any, content: bytes, recipe: Recipe, heads: Sequence[Any]) -> None:
        self._core, self._content, self._recipe, self._heads = core, content, recipe, heads

    @abstractmethod
    def taught(self, solutions: Sequence[SolutionCore | None], mixture: Mixture) -> tuple[bytes, list[Any]]:
        """The data to train on, and the values that it took from the solutions. It has none for an infeasible head."""


class _Classifier(_Student):
    def taught(self, solutions: Sequence[SolutionCore | None], mixture: Mixture) -> tuple[bytes, list[Any]]:
        core, dataset = self._core, Dataset.from_bytes(self._content)
        variables = ((own, each) for own in solutions if own for each in own.tables.get(core, {}).items())
        answers = {key: (each.item, each.value_in(own.assignment)) for own, (key, each) in variables}
        if not answers:
            return b"", []
        builder = DatasetBuilder(core.signature, [self._recipe.learner], dataset.lexicon, dataset.labels)
        items = [item for item, _ in answers.values()]
        guided = builder.of_all(items, lambda item: answers[key_for(item)][1], core.extractor, None)
        if guided.labels.values != dataset.labels.values:
            raise TrainingError(f"{core.name} was given labels that its own examples lack. Declare its values.")
        count, examples = len(dataset.examples), Examples.joined([dataset.examples, guided.examples])
        if self._recipe.pruning is not None:
            examples = self._recipe.pruning.kept(examples)
            examples = examples.within(examples.used_features())
        labelled, rest = examples.select(np.arange(count)), examples.select(np.arange(count, len(examples)))
        parts = [labelled] * mixture.repeats(count, len(rest))
        parts += [replace(rest, features=rows) for rows in mixture.thinned(rest.features)]
        return replace(dataset, examples=Examples.joined(parts)).to_bytes(), [value for _, value in answers.values()]


class _Inference(_Student):
    def __init__(self, core: Any, content: bytes, recipe: Recipe, heads: Sequence[Any]) -> None:
        super().__init__(core, content, recipe, heads)
        start = core.blank_model() if recipe.learner.starts_trained else None
        # Both kinds of head must be numbered alike, so the labelled ones are grounded again with the others.
        found = extract(core, core.objects("from"), start, is_joint=True, unlabelled=heads)
        self._corpus, self._variables = found.corpus, found.unlabelled

    def taught(self, solutions: Sequence[SolutionCore | None], mixture: Mixture) -> tuple[bytes, list[Any]]:
        corpus, values = self._corpus, []
        count, golds = len(corpus) - len(solutions), corpus.heads.golds.copy()
        for start, variables, own in zip(
            corpus.heads.gold_starts[count:].tolist(), self._variables, solutions, strict=True
        ):
            for variable in variables if own else ():
                if own and (found := own.variable(variable.scorer, variable.item)) is not None:
                    values.append(value := found.value_in(own.assignment))
                    for place, choice in enumerate(variable.choices):
                        index = variable.labels[place] in value if variable.is_multi else variable.index_of(value)
                        golds[start + choice] = LATENT if index is None else index
        solved = count + np.flatnonzero([own is not None for own in solutions])
        firsts, trainees = corpus.heads.row_starts[count], []
        sizes = np.array([len(each.rows) for each in corpus.trainees]) - firsts
        for each, first in zip(corpus.trainees, firsts.tolist(), strict=True):
            labelled, rest = (each.rows.select(np.arange(*ends)) for ends in ((0, first), (first, len(each.rows))))
            trainees.append(replace(each, rows=Rows.joined([labelled, *mixture.thinned(rest)])))
        repeated = np.tile(np.arange(count), mixture.repeats(count, len(solved)))
        order = np.concatenate([repeated, np.tile(solved, mixture.copies)])
        copy_of = np.concatenate([np.zeros_like(repeated), np.arange(mixture.copies).repeat(len(solved))])
        row_starts = corpus.heads.row_starts[order] + np.outer(copy_of, sizes)
        heads = Heads(corpus.heads.shapes[order], corpus.heads.gold_starts[order], row_starts, golds)
        return replace(corpus, trainees=trainees, heads=heads, counts=corpus.counts[order]).to_bytes(), values


@contextlib.contextmanager
def _extracted_once(core: Any, guide: InferenceCore, heads: Sequence[Any]) -> Iterator[None]:
    """Keep the features of the guide's variables and factors, unless they call the model that each cycle changes."""
    objective = guide.objective
    wanted: defaultdict[Extractor, dict[Hashable, Any]] = defaultdict(dict)
    for _, grounder in Grounding(guide.ground, Unlabelled(objective)).each(heads):
        for classifier, variables in grounder.tables.items():
            # A row does not keep the order of its features.
            if isinstance(classifier, LearnedCore) and (
                objective.is_owned(classifier) or not classifier.model_or_blank().learner.reads_firsts
            ):
                wanted[classifier.extractor] |= {key: each.item for key, each in variables.items()}
        for template, arguments in zip(grounder.templates, grounder.arguments, strict=True):
            if template.extractor is not None:
                wanted[template.extractor][key_for(arguments[-1])] = arguments[-1]
    try:
        with core.store.standing_in(None):
            for extractor, items in wanted.items():
                try:
                    extractor.remembered = _remembered(extractor, items)
                except Unbuilt as error:
                    if error.name != core.name:
                        raise
        yield
    finally:
        for extractor in wanted:
            extractor.remembered = None


def _remembered(extractor: Extractor, items: dict[Hashable, Any]) -> Remembered:
    rows, places = RowBuffer(lexicon := Lexicon()), {key: place for place, key in enumerate(items)}
    extractor.extend(rows, items.values())
    # A labelled object may be equal to one of these, and have other features in training.
    return Remembered(
        lexicon, Rows(*rows.arrays()), lambda item: None if modes.current.mode.training else places.get(key_for(item))
    )


def _solutions(guide: InferenceCore, heads: Sequence[Any], progress: Progress) -> list[SolutionCore | None]:
    found: list[SolutionCore | None] = []
    for ground in GroundHead.each(guide.grounding, heads):
        try:
            found.append(core_of(guide.answer(ground, "raise")))
        except Infeasible:
            found.append(None)
        progress(len(found) / len(heads))
    return found


def guided(
    trainer: Trainer, content: bytes, recipe: Recipe, model: bytes, progress: Progress
) -> tuple[Fitted, list[Cycle]]:
    """Go on training on the guide's answers.

    `content` is the unpruned labelled examples, and `model` came from them.
    """
    core, fitted, cycles = trainer.core, Fitted(model), list[Cycle]()
    store: Store[Any] = core.store
    assert core.clauses.guide is not None
    with trainer.blaming("cycles"):
        count: Any = core.clauses.cycles() if core.clauses.cycles else DEFAULT_CYCLES
        if not is_count(count, 0):
            raise TrainingError(f"{core.name}'s cycles must be a whole number, 0 or more, not {brief(count)}.")
    guide, copies = core_of(core.clauses.guide()), COPIES if recipe.learner.takes_rounds else 1
    mixture, before = Mixture(copies, np.random.RandomState(0)), None
    with trainer.blaming("unlabelled"), modes.entered(modes.Mode()), contextlib.ExitStack() as stack:
        if not (heads := core.read("unlabelled") if count else []):
            return fitted, cycles
        stack.enter_context(store.standing_in(store.decode(model, "the trained model")))
        stack.enter_context(_extracted_once(core, guide, heads))
        student = (_Inference if isinstance(core, InferenceCore) else _Classifier)(core, content, recipe, heads)
        # The guide's answers are no gold values to calibrate on, so the labelled data's temperature stays.
        settings = {"rounds": [math.ceil(recipe.rounds / copies)], "calibration": store.load().calibration}
        fitting = trainer.fitting(None, recipe=recipe, is_final=True, **settings)
        for cycle in range(count):
            solutions = _solutions(guide, heads, _half(progress, 2 * cycle, count))
            data, values = student.taught(solutions, mixture)
            if not values:
                raise TrainingError(_nothing_learned(core, guide, solutions))
            (fitted,) = fitting(data, _half(progress, 2 * cycle + 1, count))
            store.replace(store.decode(fitted.model, "a cycle's model"))
            revised = None if before is None or len(before) != len(values) else sum(map(operator.ne, before, values))
            infeasible, before = solutions.count(None), values
            cycles.append(Cycle(len(heads) - infeasible, infeasible, len(values), revised))
    return fitted, cycles


def _half(progress: Progress, done: int, cycles: int) -> Progress:
    return lambda share, remark="": progress((done + share) / (2 * cycles), remark)


def _nothing_learned(
    core: LearnedCore | InferenceCore, guide: InferenceCore, solutions: Sequence[SolutionCore | None]
) -> str:
    if not any(solutions):
        return f"{guide.name} has no answer for any unlabelled head. Call its `solve` on one to see the clash."
    return (
        f"{guide.name} gave no value to a variable of {core.name}. Its rules, or an `out`, must mention one, "
        "and for the same objects each time that they run."
    )
