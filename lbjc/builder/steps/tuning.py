"""The `tune` step: score each point of the grid on held-out data, and pick the best."""

from __future__ import annotations

import itertools
import statistics
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from lbj import TrainingError
from lbj._tools import Content, Fitted, HeldOut, Metric, Recipe, Trainer, Validation, part_of, record
from lbjc.builder.steps.parts import Extracted, content_for
from lbjc.builder.steps.plan import plan_step
from lbjc.builder.steps.ranking import Entry, Ranking
from lbjc.builder.steps.session import Session, StepResult, Work
from lbjc.builder.tracking.fingerprints import Place
from lbjc.builder.tracking.inputs import digest
from lbjc.builder.workers import Job
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span

_JOBS_PER_WORKER = 4
# Raise it when the same folds would give other scores.
_FOLDS_VERSION = 2


@record
class Tuning:
    session: Session
    name: str
    place: Span
    recipes: Sequence[Recipe]
    validation: Validation | None
    metric: Metric

    def best(
        self,
        ingredients: Mapping[str, str],
        upstream: Iterable[Place],
        trainer: Callable[[], Trainer],
        examples: Extracted | None,
    ) -> Work[Recipe | None]:
        """The best recipe, or None if the step is stale and this build runs nothing."""
        session, validation = self.session, self.validation
        folds = validation and (validation.folds, validation.split, _FOLDS_VERSION)
        ingredients = {**ingredients, "own:folds": repr(folds)}
        grid = {"own:grid": digest(repr([recipe.key for recipe in self.recipes]))}
        step = yield from plan_step(session, self.name, "tune", ingredients | grid, upstream := list(upstream))
        content = yield from content_for(step, examples)
        result = yield from step.finish(
            lambda: self._search(trainer(), content, upstream, step.earlier_facts(despite=grid) or {})
        )
        if result is None:
            return None
        texts = Counter(map(str, self.recipes))
        entries = [
            Entry(index, recipe.spelled_out() if texts[str(recipe)] > 1 else str(recipe), *result.facts[recipe.key])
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

    def _search(
        self, trainer: Trainer, examples: Content, upstream: list[Place], known: Mapping[str, Any]
    ) -> StepResult:
        """Score the recipes that are not `known`.

        The result's facts hold the scores, or the failure, of every point that has been tried on these examples.
        """
        runs: defaultdict[str, list[Recipe]] = defaultdict(list)
        for recipe in (each for each in self.recipes if each.key not in known):
            runs[recipe.run].append(recipe)
        scores: defaultdict[str, list[float]] = defaultdict(list)
        failures: dict[str, str] = {}
        splits, metric = trainer.splits(examples, self.recipes), trainer.tuning_metric()
        if upstream and runs and self.validation is not None:
            from lbj._tools import without_leaks

            splits = without_leaks(trainer, examples, self.recipes, splits, self._tuned_points(trainer, upstream))
        session, total = self.session, len(runs) * len(splits)
        with session.observer.working(f"{self.name}: tune") as progress:
            for done, (run, split, job) in enumerate(self._jobs(trainer, examples, splits, runs.values())):
                results = session.result(job, self.place, part_of(progress, done, total))
                by_rounds = dict(zip(_rounds_of(run), results, strict=True))
                for recipe in run:
                    if (fitted := by_rounds[recipe.rounds]).failure is not None:
                        failures[recipe.key] = fitted.failure
                    else:
                        scores[recipe.key].append(
                            statistics.fmean(trainer.score_fit(fitted, split, recipe, metric).values())
                        )
                progress((done + 1) / total)
        facts = {**known, **{key: [each] for key, each in scores.items()}}
        facts |= {key: [[], failure] for key, failure in failures.items()}
        if not any(facts[recipe.key][0] for recipe in self.recipes):
            with session.faults.reported(self.place):
                raise TrainingError(facts[self.recipes[0].key][1])
        reused = sum(recipe.key in known for recipe in self.recipes)
        parts = [f"{len(self.recipes):,} point{'s' * (len(self.recipes) > 1)}", f"{total:,} run{'s' * (total != 1)}"]
        return StepResult(b"", ", ".join(parts + [f"{reused:,} known from before"] * (reused > 0)), facts)

    def _tuned_points(self, trainer: Trainer, upstream: list[Place]) -> dict[Any, Any]:
        """The other declarations whose models it uses, each with the point at which it was trained."""
        own, packages = trainer.core.package, {each.name: each for each in trainer.core.package.companions()}
        found = {}
        for program, name in upstream:
            package = own if program is self.session.program else packages[program.package]
            stored = {key: value for (owner, key), value in package.points.items() if owner == name}
            found[package.declarations[name]] = self.session.points.get(name, {}) if package is own else stored
        found.pop(trainer.core, None)
        return found

    def _jobs(
        self, trainer: Trainer, examples: Content, splits: list[HeldOut], runs: Iterable[list[Recipe]]
    ) -> Iterator[tuple[list[Recipe], HeldOut, Job[list[Fitted]]]]:
        """Yield the fitting jobs in order. Only a few are started ahead, since each may return a model."""
        ahead = _JOBS_PER_WORKER * self.session.workers.size
        started: deque[tuple[list[Recipe], HeldOut, Job[list[Fitted]]]] = deque()
        for run, split in itertools.product(runs, splits):
            fitting = trainer.fitting(split, recipe=run[0], rounds=_rounds_of(run), left_out=split.mask)
            started.append((run, split, self.session.job(fitting, split.content or examples)))
            if len(started) > ahead:
                yield started.popleft()
        yield from started


def _rounds_of(run: Iterable[Recipe]) -> list[int]:
    return sorted({recipe.rounds for recipe in run})
