"""Constraints, factors, inferences and constrained classifiers."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Generic, cast

from lbj._api.classifiers import Classifier, In, Out, Portable
from lbj._classifiers.learned import DEFAULT_ROUNDS
from lbj._features.examples import Task
from lbj._inference.constrained import ConstrainedCore
from lbj._inference.given import Scores
from lbj._inference.grounding import Grounding, Head
from lbj._inference.heads import Fixes, GroundHead
from lbj._inference.inference import InferenceCore
from lbj._inference.invocables import FactorCore, RuleSet
from lbj._inference.marginals import Marginals, samples
from lbj._inference.objective import Objective
from lbj._inference.pattern_tags import obeying_patterns
from lbj._inference.problem import Problem
from lbj._inference.solution import Solution
from lbj._inference.testing import InferenceReport, run_test
from lbj._inference.weights import InferenceWeights, assign
from lbj._joint.model import JointModel
from lbj._joint.vectors import Vector
from lbj._metrics.measures import Metrics, metric_for
from lbj._solving.solvers import OnInfeasible
from lbj._storage.calibration import NoThreshold
from lbj.data._frames import as_objects, with_same_rows

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from lbj.data import Pair, Sentence


class _Invocable(Portable):
    _core: RuleSet

    def __init__(self, *head: Any, **more: Any) -> None:
        super().__init__(*head, **more)
        # What `@` calls.
        self._ground = self._core.ground_within if isinstance(self._core, InferenceCore) else self._core.body


class Constraint(_Invocable):
    _kind = RuleSet

    def __call__(self, *arguments: Any) -> bool:
        """Whether the unconstrained predictions satisfy its hard statements."""
        core = self._core
        objective = obeying_patterns(Objective(core, JointModel(self.name, dict.fromkeys(core.keyed, 0.0)), {}))
        grounding = Grounding[Any](lambda grounder, given: core.body(grounder, *given), objective)
        problem = GroundHead(grounding, arguments, grounding.one(arguments)).problem
        return math.inf not in problem.broken(problem.formulas.best_values()).values()


class Factor(_Invocable):
    """Scores each combination of its variables' values. Its weights belong to the inference that invokes it."""

    _kind = FactorCore


class Inference(_Invocable, Generic[Head]):
    """Maximises the variables' and the factors' scores, less the penalties, subject to the hard statements."""

    _kind = InferenceCore
    _core: InferenceCore

    if not TYPE_CHECKING:

        def __call__(self, *arguments: Any) -> None:
            raise TypeError(
                f"{self.name} is an inference. Call its `solve(head)`, or declare a classifier as {self.name}(Tag)."
            )

    def problem(self, head: Head, /) -> Problem:
        """The ground problem."""
        return self._core.problem(self._core.grounded(head))

    def solve(
        self, head: Head, /, fix: Fixes = (), on_infeasible: OnInfeasible | None = None, *, scores: Scores | None = None
    ) -> Solution:
        """The best solution, computed afresh. Each of `fix` is `(classifier, object, value)`.

        `scores={Tag: (objects, array)}` gives a row of scores for each object, in place of the classifier's.
        """
        return self._core.solve(head, fix, on_infeasible, scores)

    def solve_all(
        self,
        heads: Iterable[Head],
        /,
        on_infeasible: OnInfeasible | None = None,
        *,
        scores: Scores | None = None,
        threads: int = 1,
    ) -> list[Solution]:
        """A solution for each head. "relax" breaks as few hard statements as it can."""
        heads, scores = with_same_rows(heads, scores)
        return self._core.solve_all(heads, on_infeasible, scores, threads)

    def best(self, head: Head, /, k: int, *, scores: Scores | None = None) -> list[Solution]:
        """The `k` best solutions that differ in a scored or `out` variable, best first. There may be fewer."""
        return self._core.problem(self._core.grounded(head, (), scores, is_timed=True)).best(k)

    def marginals(
        self, head: Head, /, fix: Fixes = (), *, approximate: bool = False, scores: Scores | None = None
    ) -> Marginals:
        """Each variable's probabilities. A problem that is too hard to sum is refused, unless it may `approximate`."""
        return self._core.marginals(head, fix, approximate=approximate, scores=scores)

    def marginals_all(
        self, heads: Iterable[Head], /, *, approximate: bool = False, scores: Scores | None = None, threads: int = 1
    ) -> list[Marginals]:
        """The marginals of each head."""
        heads, scores = with_same_rows(heads, scores)
        return self._core.marginals_all(heads, approximate, scores, threads)

    def sample(
        self, head: Head, /, n: int, seed: int = 0, *, approximate: bool = False, scores: Scores | None = None
    ) -> list[Solution]:
        """Solutions, drawn with their probabilities. If it must `approximate`, they are only nearly independent."""
        return samples(self._core.grounded(head, (), scores), n, seed, approximate)

    def test(self, heads: Iterable[Head], /, metric: Metrics | None = None) -> InferenceReport:
        """Score each classifier without and with the inference, and count what each statement did."""
        measure = self._core.metric if metric is None else metric_for(self.name, Task.LABEL, metric)
        return run_test(self._core, as_objects(heads), measure).report

    def train(self, heads: Iterable[Head], /, rounds: int = DEFAULT_ROUNDS) -> None:
        """Set the `auto` penalties from these heads, and go on training jointly if `learn` names a learner."""
        # Most applications only predict.
        from lbj._training.inferences import train_further

        train_further(self._core, as_objects(heads), rounds)

    @property
    def weights(self) -> InferenceWeights:
        """A sparse vector, to read and write."""
        return InferenceWeights(self._core)

    @weights.setter
    def weights(self, vector: Vector) -> None:
        assign(self.weights, vector)

    def save(self, path: str | os.PathLike[str], /) -> None:
        """Write its penalties and the weights that it owns to one file, atomically."""
        self._core.store.save(path, self._core.to_save)

    def load(self, path: str | os.PathLike[str], /) -> None:
        """Replace them with those that `save` wrote. No code runs from the file."""
        self._core.store.restore(path, self._core.fitted)


class Constrained(Classifier[In, Out]):
    """A classifier whose answers obey an inference's rules."""

    _kind = ConstrainedCore
    _core: ConstrainedCore

    def local(self, item: In, /) -> Out:
        """The prediction without the inference's rules and factors."""
        return cast("Out", self._core.local(item))

    def probabilities(self, item: In, /) -> dict[Any, float]:
        """The probability of each label, under the inference's rules and factors."""
        return self._core.probabilities(item)

    def probabilities_all(self, items: Iterable[In], /, *, threads: int = 1) -> NDArray[np.float64]:
        """A row for each object, in the order of `labels`."""
        return self._core.probabilities_all(items, threads)

    def relations(self, sentence: Sentence | str, /) -> list[Pair]:
        """The pairs of spans that it chooses. Each has a `label` and a `confidence`, and so have its two spans."""
        return self._core.relations(sentence)

    @property
    def threshold(self) -> float:
        """The confidence below which it abstains."""
        if self._core.inference.clauses.abstain is None:
            raise NoThreshold(self.name)
        return self._core.threshold
