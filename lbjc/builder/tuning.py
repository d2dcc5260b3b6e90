"""The `tune` step: score each point of the grid on held-out data, and pick the best."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from lbj._classifiers.learned import DEFAULT_ROUNDS, Learned, check_rounds
from lbj._classifiers.normalizers import on_lists
from lbj._errors import TrainingError
from lbj._learners import library, recipes
from lbj._learners.base import Algorithm
from lbj._learners.recipes import Point
from lbj._metrics.measures import Metric
from lbj._parameters import spelled
from lbjc.builder.fingerprints import Place, plain_text
from lbjc.builder.inputs import digest
from lbjc.builder.session import Made, Session
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes
from lbjc.syntax.python import Code
from lbjc.training.folds import Validation
from lbjc.training.pruning import Pruning
from lbjc.training.ranking import Entry, Ranking
from lbjc.training.workers import Job

_JOBS_PER_WORKER = 4


@dataclass(frozen=True)
class Recipe:
    """What the clauses give at one point of the grid."""

    point: Point
    learner: Any
    # Equal for learners that must train alike.
    identity: str
    rounds: int
    pruning: Pruning | None = None
    # The weights of the penalties that are tuned, by their keys.
    penalties: Mapping[str, float] = field(default_factory=dict)
    # How a normalizer that is tuned is spelled.
    normalizer: str | None = None

    @property
    def run(self) -> str:
        """Recipes that differ only in their rounds or their normalizers share a run."""
        return digest(repr((self.identity, self.pruning, self.penalties)))

    @property
    def key(self) -> str:
        return f"{self.run} {self.rounds} {self.normalizer and (self.normalizer, [*self.point.values()])}"

    def spelled_out(self) -> str:
        """For when others would read the same."""
        return f"{self}, at {', '.join(text for _, text in self.point.values())}"

    def __str__(self) -> str:
        takes_rounds = getattr(self.learner, "_takes_rounds", False)
        parts = [
            self.learner and spelled(self.learner),
            takes_rounds and f"{self.rounds} round{'s' * (self.rounds != 1)}",
            self.pruning,
            self.normalizer,
        ]
        parts += [f"{key.partition('.')[2]} = {weight:g}" for key, weight in self.penalties.items()]
        return ", ".join(str(part) for part in parts if part)


def grid_of(
    runtime: Any,
    identity: Callable[[Any], str] = spelled,
    blaming: Callable[[str], AbstractContextManager[None]] = lambda clause: nullcontext(),
) -> list[Recipe]:
    """A learned classifier's or an inference's recipes. Each clause is evaluated under `blaming` its field's name."""

    def present() -> Recipe:
        with blaming("learner"):
            learner = runtime._chosen_learner()
            known_as = identity(learner)
        with blaming("rounds"):
            rounds = runtime._rounds() if runtime._rounds else DEFAULT_ROUNDS
            check_rounds(runtime.name, rounds)
        recipe = Recipe({}, learner, known_as, int(rounds) if learner and learner._takes_rounds else 1)
        if not isinstance(runtime, Learned):
            with blaming("penalties"):
                return replace(recipe, penalties=runtime._tuned_penalties())
        with blaming("prune"):
            if pruning := (Pruning(*runtime._prune()) if runtime._prune else None):
                pruning.check(runtime._task)
        with blaming("normalizer"):
            return replace(recipe, pruning=pruning, normalizer=_tuned_normalizer(runtime))

    with blaming("learner"):
        return [replace(recipe, point=point) for point, recipe in recipes.grid(present)]


def _tuned_normalizer(runtime: Learned[Any, Any]) -> str | None:
    if runtime._make_normalizer is None:
        return None
    reached = recipes.current().reached
    before = len(reached)
    on_lists(normalizer := runtime._make_normalizer())
    return spelled(normalizer) if len(reached) > before else None


def distinct(recipes: Iterable[Recipe]) -> list[Recipe]:
    by_key: dict[str, Recipe] = {}
    for recipe in recipes:
        by_key.setdefault(recipe.key, recipe)
    return list(by_key.values())


def identities(session: Session, clauses: nodes.Clauses) -> Callable[[Any], str]:
    """A function that gives the identity of a learner that the `with` clause has just made.

    One that the spec defines is known by its code, and by the clause with each set's value in its place.
    """
    own = "own:`with` clause"
    code, _ = session.fingerprints.of(session.program, {own: (clauses.learner, clauses.settings)})
    whole = code.pop(own)
    frames = [(name, _outside_sets(each)) for name, each in (("", clauses.learner), *clauses.settings) if each]

    def identity(learner: Any) -> str:
        if not isinstance(learner, Algorithm):
            return repr(learner)
        if library.is_whole(described := library.describe(learner)):
            return json.dumps(described)
        walk = recipes.current()
        values = plain_text(walk.values, session.program.folder)
        return digest(repr([sorted(code.items()), (frames, values) if values else (whole, walk.reached)]))

    return identity


def _outside_sets(code: Code) -> str:
    text = code.span.text
    for each in code.sets:
        start, end = each.span.start - code.span.start, each.span.end - code.span.start
        text = text[:start] + "\0" * (end - start) + text[end:]
    return re.sub("\0+", "\0", text)


class Trials(Protocol):
    """How one kind of declaration is trained and scored on a fold."""

    @property
    def folds(self) -> int: ...

    def start(self, recipe: Recipe, rounds: Sequence[int], fold: int) -> Job[list[Any]]:
        """The job gives a result, or a TrainingError, for each number of rounds."""

    def score(self, result: Any, recipe: Recipe, fold: int) -> float: ...


@dataclass(frozen=True)
class Tuning:
    session: Session
    name: str
    place: Span
    recipes: Sequence[Recipe]
    validation: Validation | None
    metric: Metric

    def best(
        self, ingredients: Mapping[str, str], upstream: Iterable[Place], trials: Callable[[], Trials]
    ) -> Recipe | None:
        """None if the step is stale and this build runs nothing."""
        session, validation = self.session, self.validation
        ingredients = {**ingredients, "own:folds": repr(validation and (validation.folds, validation.split))}
        grid = {"own:grid": digest(repr([recipe.key for recipe in self.recipes]))}
        step = session.plan(self.name, "tune", ingredients | grid, upstream)
        made = step.finish(lambda: self._search(trials(), step.earlier_facts(despite=grid) or {}))
        if made is None:
            return None
        texts = Counter(map(str, self.recipes))
        entries = [
            Entry(index, recipe.spelled_out() if texts[str(recipe)] > 1 else str(recipe), *made.facts[recipe.key])
            for index, recipe in enumerate(self.recipes)
        ]
        ranking = Ranking(self.name, self.metric._name, self.metric._lower_is_better, validation, entries)
        if failed := [entry for entry in entries if entry.failure]:
            facts: dict[str, Any] = {"count": len(failed), "total": len(entries), "recipe": failed[0].recipe}
            session.warn(Problem.POINTS_FAILED.at(self.place, notes=[failed[0].failure or ""], **facts))
        session.outcome.reports.append(str(ranking))
        session.outcome.tuning[self.name] = ranking.as_json()
        session.outcome.add_metrics({self.name: ranking.metrics()})
        return self.recipes[ranking.entries[0].index]

    def _search(self, trials: Trials, known: Mapping[str, Any]) -> Made:
        """Its facts are the scores, or the failure, of every point that has been tried on these examples."""
        runs: defaultdict[str, list[Recipe]] = defaultdict(list)
        for recipe in (each for each in self.recipes if each.key not in known):
            runs[recipe.run].append(recipe)
        scores: defaultdict[str, list[float]] = defaultdict(list)
        failures: dict[str, str] = {}
        session, total = self.session, len(runs) * trials.folds
        with session.observer.working(f"{self.name}: tune") as progress:
            for done, (run, fold, job) in enumerate(self._jobs(trials, runs.values())):
                results = session.result(job, self.place, lambda share, done=done: progress((done + share) / total))  # type: ignore[misc]
                by_rounds = dict(zip(_rounds_of(run), results, strict=True))
                for recipe in run:
                    if isinstance(result := by_rounds[recipe.rounds], TrainingError):
                        failures[recipe.key] = str(result)
                    else:
                        scores[recipe.key].append(trials.score(result, recipe, fold))
                progress((done + 1) / total)
        facts = {**known, **{key: [each] for key, each in scores.items()}}
        facts |= {key: [[], failure] for key, failure in failures.items()}
        if not any(facts[recipe.key][0] for recipe in self.recipes):
            with session.faults.reported(self.place):
                raise TrainingError(facts[self.recipes[0].key][1])
        reused = sum(recipe.key in known for recipe in self.recipes)
        parts = [f"{len(self.recipes):,} point{'s' * (len(self.recipes) > 1)}", f"{total:,} run{'s' * (total != 1)}"]
        return Made(b"", ", ".join(parts + [f"{reused:,} known from before"] * (reused > 0)), facts)

    def _jobs(self, trials: Trials, runs: Iterable[list[Recipe]]) -> Iterator[tuple[list[Recipe], int, Job[list[Any]]]]:
        """In order, with only a few started ahead, since each may bring back a model."""
        ahead = _JOBS_PER_WORKER * self.session.workers.size
        started: deque[tuple[list[Recipe], int, Job[list[Any]]]] = deque()
        for run in runs:
            for fold in range(trials.folds):
                started.append((run, fold, trials.start(run[0], _rounds_of(run), fold)))
                if len(started) > ahead:
                    yield started.popleft()
        yield from started


def _rounds_of(run: Iterable[Recipe]) -> list[int]:
    return sorted({recipe.rounds for recipe in run})
