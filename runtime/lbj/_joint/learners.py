"""What the `with` clause of an inference's `learn` takes."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from lbj._features.balance import vector_rates
from lbj._joint import counting, rounds
from lbj._joint.corpus import LATENT, Corpus, HeadShape
from lbj._joint.model import JointModel
from lbj._joint.profiling import Profile
from lbj._joint.vectors import Vector
from lbj._learners.base import Progress, Shuffling, reporting_divergence
from lbj._learners.linear.fit import BIAS_ID
from lbj._learners.linear.weights import Weights
from lbj._logic.factors import Potential
from lbj._logic.problem import GroundProblem
from lbj._parameters import Parameters, check_among, check_flag, check_number
from lbj._solving.elimination import ordering
from lbj._solving.solvers import Solver
from lbj._statements import AUTO, LEARNED

_HEADS_AT_A_TIME = 512


class Draft(Protocol):
    """A model in the making, with the problems and the weights that users' own learners see."""

    model: JointModel
    has_changed: bool

    @property
    def weights(self) -> Vector: ...

    def problem(self, number: int) -> Any:
        """The problem for one of the corpus's heads."""

    def assign(self, vector: Vector) -> None: ...


@dataclass(frozen=True)
class JointRun:
    """One run of training."""

    corpus: Corpus
    heads: NDArray[np.int64]
    solver: Solver
    # The weights of the penalties that are being tuned.
    tuned: Mapping[str, float]
    # Whether to start from the corpus's weights, whatever the learner says.
    continues: bool = False
    # As they are now written, to name one that makes training slow.
    statements: Sequence[str] = ()
    # The places among those of the structures, such as `Tree`.
    structures: Sequence[int] = ()
    # For a user's learner.
    new_draft: Callable[[JointModel], Draft] | None = None
    # Filled in with the ways in which its problems were solved.
    methods: Counter[str] = field(default_factory=Counter)
    # And with whatever else the build should say of it.
    remarks: set[str] = field(default_factory=set)

    def penalties(self, *, from_start: bool) -> dict[str, float]:
        """An `auto` one is `-log P(broken)`: hard if it never is, and 0 if it has no instances."""
        corpus, weights = self.corpus, {}
        for (key, kind), (broken, count) in zip(
            corpus.keys.items(), corpus.counts[self.heads].sum(axis=0).tolist(), strict=True
        ):
            if kind == AUTO:
                weights[key] = 0.0 if not count else math.log(count / broken) if broken else math.inf
            else:
                weights[key] = self.tuned.get(key, corpus.penalties.get(key, 0.0) if from_start else 0.0)
        return weights


class JointAlgorithm(Parameters, ABC):
    takes_rounds: ClassVar[bool] = True
    # Whether it can start from weights that it has learned; and whether it trains probabilities to be right.
    goes_on: ClassVar[bool] = True
    is_calibrated: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def starts_trained(self) -> bool:
        return False

    @abstractmethod
    def train(self, run: JointRun, counts: Sequence[int], progress: Progress) -> Iterator[JointModel]:
        """The model after each of these ascending numbers of rounds. Its tables have the corpus's lexicons."""


class WorkingWeights:
    """The weights that a learner moves step by step, and the problems that they score."""

    def __init__(
        self,
        run: JointRun,
        *,
        from_start: bool,
        prepare: Callable[[GroundProblem], GroundProblem] = lambda each: each,
        model: JointModel | None = None,
    ) -> None:
        """`prepare` must keep each rule's index. A `model` that was trained on the corpus gives the weights instead."""
        corpus, self._corpus, self._from_start = run.corpus, run.corpus, from_start
        if model is not None:
            self.tables = [model.tables[each.name] for each in corpus.trainees]
        elif from_start:
            self.tables = [each.table.copied_onto(each.table.labels, each.table.lexicon) for each in corpus.trainees]
        else:
            self.tables = [
                replace(each.table, weights=Weights(each.table.weights.label_count)) for each in corpus.trainees
            ]
        self._penalties = run.penalties(from_start=from_start) if model is None else model.penalties
        self.learned = Weights(len(corpus.keys))
        self._places = {key: place for place, (key, kind) in enumerate(corpus.keys.items()) if kind == LEARNED}
        for key, place in self._places.items():
            self.learned.set(BIAS_ID, place, self._penalties[key])
        trainees = [
            rounds.Trainee(
                table.weights,
                each.rows,
                len(table.lexicon),
                each.scale,
                each.is_multi,
                vector_rates(each.rows, table.lexicon),
            )
            for each, table in zip(corpus.trainees, self.tables, strict=True)
        ]
        layouts = [rounds.Columns(trainees[number], self.tables[number].columns(own)) for number, own in corpus.layouts]
        fixed = [Potential(np.frombuffer(scores)) for scores in corpus.fixed_scores]
        problems: list[rounds.TrainingProblem | None] = [None] * len(corpus.distinct_shapes)
        # For each problem, the statements that its rules came from.
        self.statements: dict[rounds.TrainingProblem, bytes] = {}
        for number in np.unique(corpus.heads.shapes[run.heads]).tolist():
            shape = corpus.distinct_shapes[number]
            each = problems[number] = _training_problem(shape, fixed, corpus.keys, self._penalties, prepare)
            self.statements[each] = shape.statements
        self.parts = trainees, layouts, problems, self.learned

    def model(self) -> JointModel:
        if not all(table.weights.is_finite() for table in self.tables):
            raise FloatingPointError
        corpus = self._corpus
        means = {
            each.name: replace(table, weights=table.weights.copy())
            for each, table in zip(corpus.trainees, self.tables, strict=True)
        }
        weights = self._penalties | {key: self.learned.get(BIAS_ID, place) for key, place in self._places.items()}
        return JointModel(corpus.name, weights, means, corpus.default if self._from_start else 0.0)


@dataclass(frozen=True)
class OnlineJointLearner(Shuffling, JointAlgorithm):
    """A joint learner that takes a step for each head. It has a parameter `start`."""

    _steps_at_a_time = _HEADS_AT_A_TIME

    @property
    def starts_trained(self) -> bool:
        return vars(self)["start"] == "trained"  # type: ignore[no-any-return]


@dataclass(frozen=True)
class _Perceptron(OnlineJointLearner):
    learning_rate: float = 0.1
    margin: float = 0.0
    _: KW_ONLY
    average: bool = True
    start: str = "zero"

    _is_local: ClassVar[bool]

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self, "learning_rate", above=0)
        check_number(self, "margin", least=0)
        check_flag(self, "average")
        check_among(self, "start", ["zero", "trained"])

    def train(self, run: JointRun, counts: Sequence[int], progress: Progress) -> Iterator[JointModel]:
        working, profile = (
            WorkingWeights(run, from_start=run.continues or self.starts_trained),
            Profile(run.statements, run.structures, progress),
        )
        for each in working.statements:
            each.plan = None if self._is_local else run.solver.plan(each.problem)
            run.methods.update([] if each.plan is None else [ordering.method_of(each.plan)])

        def solve(ground: rounds.TrainingProblem, gold: array[int] | None = None) -> array[int] | None:
            problem, kept = ground.problem, {} if gold is not None or ground.kept is None else ground.kept
            if gold is not None:
                problem = problem.requiring(
                    problem.formulas.atom(*each) for each in enumerate(gold) if each[1] != LATENT
                )
            with profile.solving(ground.problem, working.statements[ground]):
                answer = run.solver.solve_again(problem, kept)
            run.methods[answer.method] += 1
            return answer.assignment

        settings = self.learning_rate, self.margin, self.average, self._is_local
        loop = rounds.Rounds(run.corpus.heads, *working.parts, solve, solve, *settings)
        with reporting_divergence(self):
            for _ in self.run_rounds(
                lambda order: loop.take_steps(run.heads[order]), len(run.heads), counts, profile.advance
            ):
                yield working.model()


def _training_problem(
    shape: HeadShape,
    fixed: Sequence[Potential],
    kinds: Mapping[str, str],
    penalties: Mapping[str, float],
    prepare: Callable[[GroundProblem], GroundProblem],
) -> rounds.TrainingProblem:
    layouts, keyed = np.frombuffer(shape.layouts, np.int32), np.frombuffer(shape.keyed, np.int32).reshape(-1, 2)
    weights = np.frombuffer(shape.problem.weights).copy()
    keyed, featured = keyed[keyed[:, 1] >= 0], keyed[keyed[:, 1] < 0]
    numbered = np.column_stack([featured[:, 0], len(kinds) + np.arange(len(featured), dtype=np.int32)])
    weights[keyed[:, 0]] = np.array([penalties[key] for key in kinds])[keyed[:, 1]]
    is_learned = np.array([kind == LEARNED for kind in kinds.values()], bool)
    # Each step puts in the potentials that are learned.
    potentials = [fixed[-1 - layout] if layout < 0 else _UNSCORED for layout in layouts.tolist()]
    return rounds.TrainingProblem(
        prepare(shape.problem._replace(weights=weights.tobytes()).unpacked(potentials)),
        np.frombuffer(shape.variables, np.int32),
        layouts,
        np.concatenate([keyed[is_learned[keyed[:, 1]]], numbered]).reshape(-1),
        -1 - featured[:, 1],
        len(kinds),
    )


_UNSCORED = Potential([0])


class StructuredPerceptron(_Perceptron):
    """Solves each head, and moves the weights from that answer's features towards the gold one's (Collins, 2002)."""

    _is_local = False


class LocalPerceptron(_Perceptron):
    """Trains each variable on its own, with those that were mentioned before it at their gold values."""

    _is_local = True


@dataclass(frozen=True)
class HiddenMarkov(JointAlgorithm):
    """Logarithms of smoothed frequencies: of features given labels, and of a factor's last label given its others."""

    smoothing: float = 0.1

    takes_rounds = goes_on = False

    def __post_init__(self) -> None:
        check_number(self, "smoothing", above=0)

    def train(self, run: JointRun, counts: Sequence[int], progress: Progress) -> Iterator[JointModel]:
        tables = counting.frequencies(run.corpus, run.heads, self.smoothing)
        progress(1)
        return iter([JointModel(run.corpus.name, run.penalties(from_start=False), tables)] * len(counts))


def models(
    learner: JointAlgorithm | None, run: JointRun, counts: Sequence[int], progress: Progress
) -> Iterator[JointModel]:
    """Without a learner, only the penalties are set."""
    if learner is not None:
        return learner.train(run, counts, progress)
    return iter([JointModel(run.corpus.name, run.penalties(from_start=True))] * len(counts))
