"""Learning from unlabelled data: a guide labels it, and training takes it in.

With an inference as the guide, this is constraint-driven learning (Chang, Ratinov and Roth, 2007). With another
classifier, it is distillation.
"""

from __future__ import annotations

import contextlib
import itertools
import math
import numbers
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lbj._classifiers.dataset import Dataset
from lbj._classifiers.learned import LearnedCore
from lbj._errors import TrainingError, brief
from lbj._features.examples import Rows
from lbj._features.extractor import Extractor, Remembered
from lbj._features.lexicon import Lexicon
from lbj._features.row_buffer import RowBuffer
from lbj._features.scratch import Content
from lbj._features.soft_labels import likeliest
from lbj._inference.grounding import Grounding
from lbj._inference.inference import InferenceCore
from lbj._learners.base import Progress, ignore_progress, part_of
from lbj._metrics.measures import is_right
from lbj._packages import modes
from lbj._packages.memo import key_for
from lbj._packages.package import Unbuilt
from lbj._packages.store import Store
from lbj._parameters import is_count
from lbj._training.classifiers import ClassifierTrainer, pruned
from lbj._training.folds import Validation
from lbj._training.objectives import Unlabelled
from lbj._training.overlap import Digests
from lbj._training.recipes import Recipe
from lbj._training.students import COPIES, ClassifierStudent, InferenceStudent, Mixture
from lbj._training.teachers import Teacher, teacher_for
from lbj._training.trainer import Fitted, Trainer

DEFAULT_CYCLES = 4
# Objects that are out of scope get unsure answers, and a model that learns those grows worse.
OWN_ANSWERS_ABOVE = 0.9
# With fewer labelled examples, a model's probabilities mean little, and a fifth of them could show no gain.
_FEWEST_TO_JUDGE = 50
# A model's own answers are learned only if a trial gains more than this many standard errors.
_EVIDENCE = 1


class Cycle(NamedTuple):
    heads: int
    infeasible: int
    values: int
    # How many values differ from those of the cycle before.
    revised: int | None


class Guided(NamedTuple):
    fitted: Fitted
    cycles: list[Cycle]
    # The digests of the unlabelled objects.
    digests: list[str]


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


def guided(trainer: Trainer, content: Content, recipe: Recipe, model: bytes, progress: Progress) -> Guided:
    """Go on training on the guide's answers.

    `content` is the unpruned labelled examples, and `model` came from them. With no `from` clause, both are empty.
    """
    core, digests = trainer.core, Digests()
    assert core.clauses.guide is not None
    count, above = _settings(trainer, has_model=bool(model))
    with trainer.blaming("unlabelled"), modes.entered(modes.Mode()), contextlib.ExitStack() as stack:
        if not (heads := [*map(digests.passing, core.read("unlabelled") if count != 0 else [])]):
            if not model:
                raise TrainingError(f"{core.name} has nothing to learn from: its `unlabelled` clause gives no objects.")
            return Guided(Fitted(model), [], digests.packed())
        with trainer.blaming("guide"):
            teacher = teacher_for(core.clauses.guide(), core, heads, above)
            asks_student = teacher.asks_student()
            store: Store[Any] = core.store
            stack.enter_context(
                store.standing_in(_first_model(core, model, teacher.guide.name if asks_student else None))
            )
        if isinstance(teacher.guide, InferenceCore):
            stack.enter_context(_extracted_once(core, teacher.guide, heads))
        # Another model gives the same answers in each cycle.
        training = _GuidedTraining(
            trainer, recipe, teacher, asks_student, (count or DEFAULT_CYCLES) if asks_student else 1
        )
        if (
            asks_student
            and isinstance(trainer, ClassifierTrainer)
            and content
            and trainer.extent(content).count >= _FEWEST_TO_JUDGE
        ):
            teacher.own_answers_above = OWN_ANSWERS_ABOVE
            if _only_repeats_student(teacher):
                fixed, broken = _trial(training, trainer, content, part_of(progress, 0, 2))
                if fixed - broken <= _EVIDENCE * math.sqrt(fixed + broken):
                    remark = (
                        "it has not learned from its own answers, since in a trial they fixed "
                        f"{fixed:,} and broke {broken:,} of the labelled examples that were held out"
                    )
                    return Guided(Fitted(model, remarks=[remark]), [], digests.packed())
                progress = part_of(progress, 1, 2)
        return Guided(*training.run(content, model, progress), digests.packed())


class _GuidedTraining(NamedTuple):
    trainer: Trainer
    recipe: Recipe
    teacher: Teacher
    asks_student: bool
    cycles: int

    def run(self, content: Content, model: bytes, progress: Progress) -> tuple[Fitted, list[Cycle]]:
        """The student's store has `model` at the start, and each cycle's in turn."""
        trainer, recipe, teacher, asks_student, count = self
        store: Store[Any] = trainer.core.store
        kind = InferenceStudent if isinstance(trainer.core, InferenceCore) else ClassifierStudent
        student, fitted, cycles, before = kind(teacher, content, recipe), Fitted(model), list[Cycle](), None
        mixture = Mixture(COPIES if recipe.learner.takes_rounds and asks_student else 1, np.random.RandomState(0))
        # A model's own answers cannot calibrate it, so it keeps the temperature from the labelled data.
        calibration = store.load().calibration if asks_student else None
        rounds = [math.ceil(recipe.rounds / mixture.copies)]
        fitting = trainer.fitting(None, recipe=recipe, is_final=True, rounds=rounds, calibration=calibration)
        for cycle in range(count):
            lessons = teacher.lessons(part_of(progress, 2 * cycle, 2 * count))
            data, values = student.taught(lessons, mixture)
            infeasible = lessons.count(None)
            revised = (
                None
                if before is None or not (both := values.keys() & before.keys())
                else sum(values[key] != before[key] for key in both)
            )
            cycles.append(Cycle(len(lessons) - infeasible, infeasible, len(values), revised))
            if not (before := values):
                if not teacher.has_left_out:
                    raise TrainingError(teacher.why_nothing(lessons))
                if not fitted.model:
                    raise TrainingError(
                        f"No answer of {teacher.guide.name} is as likely as {teacher.above}. Lower `above`."
                    )
                break
            if calibration is None and content:
                # The pilots would hold out copies of their own examples, so they are run on data with no repeats.
                (plain,) = fitting(student.taught(lessons, mixture._replace(labelled_share=0))[0], ignore_progress)
                fitting = replace(fitting, calibration=store.decode(plain.model, "a trial's model").calibration)
            (fitted,) = fitting(data, part_of(progress, 2 * cycle + 1, 2 * count))
            store.replace(store.decode(fitted.model, "a cycle's model"))
        return fitted, cycles


def _only_repeats_student(teacher: Teacher) -> bool:
    """Whether the teacher only repeats the student's own answers."""
    taught = [each for lesson in teacher.lessons(ignore_progress) if lesson for each in lesson.values()]
    own = teacher.student.all_chosen([each.item for each in taught])
    return (bool(taught) or teacher.has_left_out) and all(
        map(is_right, (likeliest(each.value) for each in taught), own)
    )


def _trial(
    training: _GuidedTraining, trainer: ClassifierTrainer, content: Content, progress: Progress
) -> tuple[int, int]:
    """Run the cycles with a fifth of the labelled examples held out. Count the answers fixed and broken."""
    core, dataset, extent = trainer.core, Dataset.from_bytes(content), trainer.extent(content)
    is_held = Validation(5).assign(extent.count, (), extent.unit_starts) == 0
    rest = replace(
        dataset, examples=dataset.examples.select(np.flatnonzero(~is_held)), sentence_starts=dataset.sentence_starts[:0]
    ).to_bytes()
    objects, golds = (
        list(itertools.compress(each, is_held)) for each in (trainer.own_objects(content), dataset.examples.golds())
    )
    kept = rest if training.recipe.pruning is None else pruned(rest, training.recipe.pruning).content
    (first,) = trainer.fitting(None, recipe=training.recipe, is_final=True, rounds=[training.recipe.rounds])(
        kept, ignore_progress
    )
    with core.store.standing_in(core.store.decode(first.model, "a trial's model")):
        before = np.array([*map(is_right, golds, core.all_chosen(objects))])
        training.run(rest, first.model, progress)
        after = np.array([*map(is_right, golds, core.all_chosen(objects))])
    return int((after & ~before).sum()), int((before & ~after).sum())


def _settings(trainer: Trainer, *, has_model: bool) -> tuple[int | None, float | None]:
    """The checked values of the `cycles` and `above` clauses."""
    name, clauses, fewest = trainer.core.name, trainer.core.clauses, 0 if has_model else 1
    with trainer.blaming("cycles"):
        count: Any = clauses.cycles and clauses.cycles()
        if clauses.cycles and not is_count(count, fewest):
            raise TrainingError(f"{name}'s cycles must be a whole number, {fewest} or more, not {brief(count)}.")
    with trainer.blaming("above"):
        above: Any = clauses.above and clauses.above()
        if clauses.above and (
            isinstance(above, bool) or not isinstance(above, numbers.Real) or not 0 <= float(above) <= 1
        ):
            raise TrainingError(f"{name}'s `above` is a probability from 0 to 1, such as 0.9, not {brief(above)}.")
    return count, above


def _first_model(core: Any, model: bytes, asker: str | None) -> Any:
    """The model that the first cycle starts from. `asker` names the guide, if the guide calls this model."""
    if model:
        return core.store.decode(model, "the trained model")
    if asker is None:
        return None
    if isinstance(core, InferenceCore) or core.declared is not None:
        return core.blank_model()
    raise TrainingError(
        f"{asker} uses {core.name}, which has no labels until it has been taught. "
        f'Give {core.name} a `from` clause, or declare its values: discrete{{"a", "b"}}.'
    )
