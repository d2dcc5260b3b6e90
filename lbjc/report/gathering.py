"""Finding out all that a report says about a built package."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from lbj._tools import (
    ClassifierCore,
    ClassifierTrainer,
    ConstrainedCore,
    Declaration,
    HeldOut,
    InferenceCore,
    InferenceTrainer,
    LearnedCore,
    Recipe,
    Scorer,
    Scores,
    Trainer,
    default_metric,
    in_words,
)
from lbjc.builder.events import Observer
from lbjc.inspection.audit import suspects, trainer_of
from lbjc.inspection.built import Built
from lbjc.inspection.recipes import built_recipe, history_of
from lbjc.inspection.wording import answer_text
from lbjc.report import runs, tuning_table, weights
from lbjc.report.attempts import Attempts
from lbjc.report.confidence import confidence
from lbjc.report.curves import Retraining, curves
from lbjc.report.evaluation import evaluation
from lbjc.report.findings import Curves, Evaluation, Findings, Missing, Part, RuleCounts, Section, Suspects, Tuning
from lbjc.report.graph import graph_of
from lbjc.report.mistakes import mistakes
from lbjc.report.runs import InferenceRun, Run

_Trainer = TypeVar("_Trainer", bound=Trainer)
_NO_CANDIDATES = Missing("The test met no candidate, so all that was annotated was missed, and its F1 is 0.")
_NO_TEST = Missing("It has no testFrom clause.")
_NO_HELD_OUT = Missing("There is no tuneOn or testFrom data to score them on.")
_NO_EXAMPLES = Missing("It has no from clause.")
_LEFT_OUT = Missing("They were left out by --no-curves.")
_MOST_SUSPECTS = 12
_TUNE_ON = "its tuneOn data"
_KINDS = {LearnedCore: "learned classifier", ConstrainedCore: "constrained classifier", Scorer: "scores classifier"}


def gather(built: Built, observer: Observer, *, with_curves: bool) -> Findings:
    graph = graph_of(built.source.path)
    sections, anchors = _Gatherer(built, observer, with_curves).sections()
    return Findings(built.source.path.name, built.module.__name__, built.staleness, graph, sections, anchors)


def _is_trained(declared: Declaration) -> bool:
    return declared.clauses.train_on is not None


class _Gatherer:
    def __init__(self, built: Built, observer: Observer, with_curves: bool) -> None:
        self._built, self._observer, self._with_curves = built, observer, with_curves
        self._attempt = Attempts(built, observer)
        named: list[Any] = list(built.declarations.values())
        # What another spec's inference is made of need not have been imported by name.
        named += [each.inference for each in named if isinstance(each, ConstrainedCore)]
        named += [inner for each in named if isinstance(each, InferenceCore) for inner in each.classifiers]
        self._declared = list(dict.fromkeys(named))
        self._inference_runs = {
            each: self._attempt(partial(runs.run_inference, each, observer)) if each.clauses.test_on else _NO_TEST
            for each in self._declared
            if isinstance(each, InferenceCore)
        }

    def sections(self) -> tuple[list[Section], dict[str, str]]:
        sections: list[Section] = []
        for each in self._declared:
            if isinstance(each, InferenceCore):
                sections.append(self._inference_section(each))
            elif isinstance(each, ClassifierCore) and (section := self._classifier_section(each)):
                sections.append(section)
        anchors = {section.name: section.anchor for section in reversed(sections)}
        parts = {part.name: part.anchor for section in sections for part in section.parts}
        for inference in self._inference_runs:
            for each in self._declared:
                is_its = isinstance(each, ConstrainedCore) and each.inference is inference
                if anchor := parts.get(f"{inference.name}({(each.unconstrained if is_its else each).name})"):
                    anchors.setdefault(each.name, anchor)
        return sections, anchors

    def _anchor(self, declared: Any) -> str:
        """Another spec may have a namesake."""
        module = declared.package.module
        return str(declared.name) if module == self._built.module.__name__ else f"{module}.{declared.name}"

    # Classifiers

    def _classifier_section(self, classifier: ClassifierCore) -> Section | None:
        """None if there is nothing to say of it, or if only an inference has weights for it."""
        run, is_trained = self._run(classifier), _is_trained(classifier)
        if run is _NO_TEST and not is_trained:
            return None
        name, anchor = classifier.name, self._anchor(classifier)
        kind = next((text for each, text in _KINDS.items() if isinstance(classifier, each)), "hand-written classifier")
        doc, evaluated = classifier.public.__doc__, self._evaluation(run)
        if not (is_trained and isinstance(classifier, LearnedCore)):
            return Section(name, anchor, kind, doc, [Part(name, anchor, evaluated, None)], None, None, None)
        part = Part(name, anchor, evaluated, self._attempt(partial(weights.own_features, classifier)))
        found = self._curves(ClassifierTrainer(classifier), partial(self._classifier_curves, run=run))
        return Section(
            name, anchor, kind, doc, [part], None, found, self._tuning(classifier), *self._labels(classifier, [name])
        )

    def _run(self, classifier: ClassifierCore) -> Run | Missing:
        """Without a `testFrom`, it borrows its variables' objects from the first inference that tests it."""
        run_on = partial(runs.run_classifier, classifier, observer=self._observer)
        if classifier.clauses.test_on is not None:
            return self._attempt(lambda: run_on(classifier.read("testFrom"), "its testFrom data"))
        if isinstance(classifier, LearnedCore) and not _is_trained(classifier):
            return _NO_TEST
        tests = [each for each in self._inference_runs.values() if isinstance(each, InferenceRun)]
        for run in (run for test in tests for run in test.runs if run.classifier is classifier):
            return self._attempt(partial(run_on, run.tested.objects, run.data))
        for inference, test in self._inference_runs.items():
            if inference.clauses.test_on and isinstance(test, Missing) and classifier in inference.classifiers:
                return Missing(f"It has no testFrom clause, and the test of {inference.name} failed.")
        return _NO_TEST

    def _evaluation(self, run: Run | Missing) -> Evaluation | Missing:
        if isinstance(run, Missing):
            return run
        worst, trust = self._attempt(partial(mistakes, run)), self._attempt(partial(confidence, run))
        return self._attempt(partial(evaluation, run, worst, trust))

    def _classifier_curves(self, trainer: ClassifierTrainer, recipe: Recipe, run: Run | Missing) -> Curves | Missing:
        classifier = trainer.core
        if classifier.clauses.tune_on is not None:
            run = runs.run_classifier(classifier, classifier.read("tuneOn"), _TUNE_ON, self._observer)
        if isinstance(run, Missing):
            return _NO_HELD_OUT if run is _NO_TEST else run
        built = trainer.score(HeldOut(run.tested.objects, run.tested.gold), None, run.tested.predicted)
        return self._curves_on(trainer, recipe, run.data, run.tested.objects, built=built)

    # Inferences

    def _inference_section(self, inference: InferenceCore) -> Section:
        test, anchor = self._inference_runs[inference], self._anchor(inference)
        tested = {} if isinstance(test, Missing) else {run.classifier: run for run in test.runs}
        classifiers = list(dict.fromkeys([*tested, *inference.classifiers]))
        parts = []
        for each in classifiers:
            features = self._attempt(partial(weights.features_under, inference, each))
            is_scored = isinstance(test, InferenceRun) and each.name in test.report.constrained
            if is_scored or not isinstance(features, Missing | None):
                evaluated = self._evaluation(tested[each]) if each in tested else _NO_CANDIDATES if is_scored else None
                name = f"{inference.name}({each.name})"
                parts.append(Part(name, f"{anchor}-{self._anchor(each)}", evaluated, features))
        found = tuning = None
        if inference.clauses.learner is not None:
            found = self._curves(InferenceTrainer(inference), self._inference_curves)
        if _is_trained(inference):
            tuning = self._tuning(inference)
        rules = test if isinstance(test, Missing) else _rules(test)
        labels = self._labels(inference, [each.name for each in classifiers if inference.weighs(each)])
        return Section(
            inference.name, anchor, "inference", inference.public.__doc__, parts, rules, found, tuning, *labels
        )

    def _inference_curves(self, trainer: InferenceTrainer, recipe: Recipe) -> Curves | Missing:
        inference = trainer.core
        test = self._inference_runs[inference]
        if inference.clauses.tune_on is not None:
            return self._curves_on(trainer, recipe, _TUNE_ON, inference.read("tuneOn"))
        if isinstance(test, InferenceRun):
            return self._curves_on(trainer, recipe, "its testFrom data", test.heads)
        tested = {
            each: each.read("testFrom")
            for each in self._declared
            if isinstance(each, ConstrainedCore) and each.inference is inference and each.clauses.test_on is not None
        }
        if not tested:
            return _NO_HELD_OUT if test is _NO_TEST else test
        data = f"the testFrom data of {' and '.join(each.name for each in tested)}"
        return self._curves_on(trainer, recipe, data, (), measure=lambda predictions: _scores_on(tested))

    # Both

    def _tuning(self, declared: Any) -> Tuning | Missing:
        return tuning_table.tuning(declared, history_of(self._built, declared).tuning.get(declared.name))

    def _labels(self, declared: Any, names: Sequence[str]) -> tuple[dict[str, Any] | None, Suspects | Missing | None]:
        """The voters of these classifiers, and its doubtful training labels."""
        stored = history_of(self._built, declared).voters
        voters = {name: stored[name] for name in names if name in stored} or None
        if trainer_of(declared) is None:
            return voters, None
        return voters, self._attempt(partial(self._suspects, declared)) if self._with_curves else _LEFT_OUT

    def _suspects(self, declared: Any) -> Suspects:
        # Load the model first, so that a missing model is the reason that the page gives.
        declared.store.load()
        found = suspects(self._built, declared, self._observer, writes_cache=False)
        worst = [
            each | {key: answer_text(each[key]) for key in ("gold", "predicted")} for each in found[:_MOST_SUSPECTS]
        ]
        return Suspects(len(found), worst)

    def _curves(self, trainer: _Trainer, make: Callable[[_Trainer, Recipe], Curves | Missing]) -> Curves | Missing:
        if not self._with_curves:
            return _LEFT_OUT

        def made() -> Curves | Missing:
            # Load the model first, so that a missing model is the reason that the page gives.
            trainer.core.store.load()
            return _NO_EXAMPLES if trainer.lacks_examples() else make(trainer, built_recipe(self._built, trainer))

        return self._attempt(made)

    def _curves_on(
        self,
        trainer: Trainer,
        recipe: Recipe,
        data: str,
        objects: Sequence[Any],
        measure: Callable[[list[Any] | None], Scores] | None = None,
        built: Scores | None = None,
    ) -> Curves:
        name = trainer.core.name
        examples = trainer.extract([recipe], partial(self._observer.counting, f"{name}: extract")).content
        held_out = trainer.held_out(examples, [recipe], objects)
        measure = measure or partial(trainer.score, held_out, None)
        with self._observer.working(f"{name}: curves") as progress:
            return curves(
                Retraining(trainer, recipe, examples, held_out, measure), built or measure(None), data, progress
            )


def _scores_on(objects: Mapping[Any, Sequence[Any]]) -> Scores:
    """Of these classifiers, each on its own objects."""
    metrics = {each: each.metric or default_metric(each.returns) for each in objects}
    return {
        (each.name, metric.name): each.tested(objects[each], keeps_objects=True).score(metric)
        for each, metric in metrics.items()
    }


def _rules(test: InferenceRun) -> RuleCounts:
    report = test.report
    return RuleCounts(report.count, in_words(report.methods), report.infeasible, report.unproved, report.statements)
