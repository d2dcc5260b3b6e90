"""The `tune` step: score each point of the grid on held-out data, and pick the best."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from lbj._errors import TrainingError
from lbj._metrics.measures import Metric
from lbjc.builder.fingerprints import Place
from lbjc.builder.grid import Recipe
from lbjc.builder.inputs import digest
from lbjc.builder.session import Made, Session
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.training.folds import Validation
from lbjc.training.ranking import Entry, Ranking
from lbjc.training.workers import Job

_JOBS_PER_WORKER = 4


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
        ranking = Ranking(self.name, self.metric.name, self.metric.lower_is_better, validation, entries)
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
