"""The data that a model is trained on in a cycle: its labelled examples, and what its guide has taught."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lbj._classifiers.dataset import Dataset, DatasetBuilder
from lbj._features.examples import Examples, Rows
from lbj._features.labels import Labels
from lbj._features.lexicon import Lexicon
from lbj._features.scratch import Content
from lbj._features.soft_labels import likeliest
from lbj._joint.corpus import LATENT, Heads
from lbj._packages.memo import key_for
from lbj._storage.conventions import Conventions
from lbj._training.corpora import Elsewhere, extract
from lbj._training.corpus_builder import Extracted
from lbj._training.objectives import Untrained
from lbj._training.recipes import Recipe
from lbj._training.teachers import Lesson, Teacher
from lbj._training.weak_golds import with_golds

# A model that sees all the features of its own answers only learns them by heart. So it sees several copies of each,
# and each copy lacks this share of its discrete features. Then a word learns from its context, and the other way round.
DROPOUT, COPIES = 0.6, 5
# The labelled examples are repeated until they are this share of all.
LABELLED_SHARE = 0.25


class Mixture(NamedTuple):
    copies: int
    random: np.random.RandomState
    labelled_share: float = LABELLED_SHARE

    def repeats(self, labelled: int, guided: int) -> int:
        wanted = self.copies * guided * self.labelled_share / (1 - self.labelled_share)
        return max(round(wanted / max(labelled, 1)), self.copies)

    def thinned(self, rows: Rows) -> list[Rows]:
        if self.copies == 1:
            return [rows]
        is_real = False if rows.strengths is None else rows.strengths != 1
        return [rows.keep((self.random.random_sample(len(rows.ids)) >= DROPOUT) | is_real) for _ in range(self.copies)]


class Student(ABC):
    """The classifier or the inference that learns from a guide's answers."""

    def __init__(self, teacher: Teacher, content: Content, recipe: Recipe) -> None:
        """`content` has its labelled examples, and is empty if it has no `from` clause."""
        self._teacher, self._core, self._content, self._recipe = teacher, teacher.student, content, recipe

    @abstractmethod
    def taught(self, lessons: Sequence[Lesson], mixture: Mixture) -> tuple[Content, dict[Hashable, Any]]:
        """The data to train on, and the values that it took from the lessons."""


class ClassifierStudent(Student):
    def taught(self, lessons: Sequence[Lesson], mixture: Mixture) -> tuple[Content, dict[Hashable, Any]]:
        core, recipe = self._core, self._recipe
        answers = {key: each for lesson in lessons if lesson for (_, key), each in lesson.items()}
        if not answers:
            return b"", {}
        own = Dataset.from_bytes(self._content) if self._content else None
        lexicon, labels = (own.lexicon, own.labels) if own else (Lexicon(), core.declared or Labels())
        builder, items = (
            DatasetBuilder(core.signature, [recipe.learner], lexicon, labels),
            [each.item for each in answers.values()],
        )
        guided = builder.of_all(items, lambda item: answers[key_for(item)].value, core.extractor, None)
        if not len(guided.labels):
            return b"", {}
        conventions = (own.conventions if own else Conventions(core.package.word_rule)).joined(guided.conventions)
        count, parts = len(own.examples) if own else 0, [own.examples, guided.examples] if own else [guided.examples]
        examples = replace(Examples.joined(parts), vocabulary=guided.examples.vocabulary)
        if recipe.pruning is not None:
            examples = recipe.pruning.kept(examples)
            examples = examples.within(examples.used_features())
        labelled, rest = examples.select(np.arange(count)), examples.select(np.arange(count, len(examples)))
        parts = [labelled] * mixture.repeats(count, len(rest))
        parts += [replace(rest, features=rows) for rows in mixture.thinned(rest.features)]
        dataset = replace(own or guided, examples=Examples.joined(parts), labels=guided.labels, conventions=conventions)
        if own:
            dataset = replace(dataset, sentence_starts=np.append(own.sentence_starts, guided.sentence_starts + count))
        return dataset.to_bytes(), {key: likeliest(each.value) for key, each in answers.items()}


class InferenceStudent(Student):
    _extracted: Extracted | None = None

    def _extract(self) -> Extracted:
        """Both kinds of head must be numbered alike, so the labelled ones are grounded again with the others."""
        core, teacher = self._core, self._teacher
        start, heads = core.blank_model() if self._recipe.learner.starts_trained else None, core.read("from")
        elsewhere = Elsewhere(
            {Untrained(core, None, is_joint=True).name_of(each): own for each, own in teacher.labels.items()}, {}, None
        )
        return with_golds(
            core,
            heads,
            lambda: extract(core, heads, start, is_joint=True, unlabelled=teacher.heads, elsewhere=elsewhere),
        )[0]

    def taught(self, lessons: Sequence[Lesson], mixture: Mixture) -> tuple[Content, dict[Hashable, Any]]:
        found = self._extracted = self._extracted or self._extract()
        corpus, values = found.corpus, dict[Hashable, Any]()
        count, golds = len(corpus) - len(lessons), corpus.heads.golds.copy()
        for start, variables, lesson in zip(
            corpus.heads.gold_starts[count:].tolist(), found.unlabelled, lessons, strict=True
        ):
            for variable in variables if lesson else ():
                if lesson and (own := lesson.get((variable.scorer, key_for(variable.item)))) is not None:
                    value = values[start, variable.first_choice] = own.value
                    for place, choice in enumerate(variable.choices):
                        index = variable.labels[place] in value if variable.is_multi else variable.index_of(value)
                        golds[start + choice] = LATENT if index is None else index
        solved = count + np.flatnonzero([*map(bool, lessons)])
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
