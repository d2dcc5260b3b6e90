"""Finding out all that a report says about a built package."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from lbj._classifiers.base import Classifier
from lbj._classifiers.learned import Learned
from lbj._classifiers.scoring import Scoring
from lbj._inference.audit import in_words
from lbj._inference.constrained import Constrained
from lbj._inference.inference import Inference
from lbjc.builder.events import Observer
from lbjc.builder.grid import Recipe
from lbjc.inspection.built import Built
from lbjc.report import retraining, runs, settings, weights
from lbjc.report.attempts import Attempts
from lbjc.report.curves import curves
from lbjc.report.evaluation import evaluation
from lbjc.report.findings import Curves, Evaluation, Findings, Missing, Part, Rules, Section, Tuning
from lbjc.report.graph import graph_of
from lbjc.report.mistakes import mistakes
from lbjc.report.retraining import ClassifierRetraining, InferenceRetraining, Retraining, Scores
from lbjc.report.runs import InferenceRun, Run

_NO_TEST = Missing("It has no testFrom clause.")
_NO_HELD_OUT = Missing("There is no tuneOn or testFrom data to score them on.")
_TUNE_ON = "its tuneOn data"
_KINDS = {Learned: "learned classifier", Constrained: "constrained classifier", Scoring: "scores classifier"}


def gather(built: Built, observer: Observer, *, with_curves: bool) -> Findings:
    graph = graph_of(built.source.path)
    sections, anchors = _Gatherer(built, observer, with_curves).sections()
    return Findings(built.source.path.name, built.module.__name__, built.staleness, graph, sections, anchors)


def _is_trained(declared: Any) -> bool:
    return getattr(declared, "_train_on", None) is not None


class _Gatherer:
    def __init__(self, built: Built, observer: Observer, with_curves: bool) -> None:
        self._built, self._observer, self._with_curves = built, observer, with_curves
        self._attempt = Attempts(built, observer)
        named: list[Any] = list(built.declarations.values())
        # What another spec's inference is made of need not have been imported by name.
        named += [each._inference for each in named if isinstance(each, Constrained)]
        named += [inner for each in named if isinstance(each, Inference) for inner in each._classifiers]
        self._declared = list(dict.fromkeys(named))
        self._inference_runs = {
            each: self._attempt(partial(runs.run_inference, each, observer)) if each._test_on else _NO_TEST
            for each in self._declared
            if isinstance(each, Inference)
        }

    def sections(self) -> tuple[list[Section], dict[str, str]]:
        sections: list[Section] = []
        for each in self._declared:
            if isinstance(each, Inference):
                sections.append(self._inference_section(each))
            elif isinstance(each, Classifier) and (section := self._classifier_section(each)):
                sections.append(section)
        anchors = {section.name: section.anchor for section in reversed(sections)}
        parts = {part.name: part.anchor for section in sections for part in section.parts}
        for inference in self._inference_runs:
            for each in self._declared:
                is_its = isinstance(each, Constrained) and each._inference is inference
                if anchor := parts.get(f"{inference.name}({(each._unconstrained if is_its else each).name})"):
                    anchors.setdefault(each.name, anchor)
        return sections, anchors

    def _anchor(self, declared: Any) -> str:
        """Another spec may have a namesake."""
        module = declared._package.module
        return str(declared.name) if module == self._built.module.__name__ else f"{module}.{declared.name}"

    # Classifiers

    def _classifier_section(self, classifier: Classifier[Any, Any]) -> Section | None:
        """None if there is nothing to say of it, or if only an inference has weights for it."""
        run, is_trained = self._run(classifier), _is_trained(classifier)
        if run is _NO_TEST and not is_trained:
            return None
        name, anchor = classifier.name, self._anchor(classifier)
        kind = next((text for each, text in _KINDS.items() if isinstance(classifier, each)), "hand-written classifier")
        doc, evaluated = classifier.__doc__, self._evaluation(run)
        if not (is_trained and isinstance(classifier, Learned)):
            return Section(name, anchor, kind, doc, [Part(name, anchor, evaluated, None)], None, None, None)
        part = Part(name, anchor, evaluated, self._attempt(partial(weights.own_features, classifier)))
        found = self._curves(classifier, partial(self._classifier_curves, classifier, run))
        return Section(name, anchor, kind, doc, [part], None, found, self._tuning(classifier))

    def _run(self, classifier: Classifier[Any, Any]) -> Run | Missing:
        """Without a `testFrom`, it borrows its variables' objects from the first inference that tests it."""
        run_on = partial(runs.run_classifier, classifier, observer=self._observer)
        if classifier._test_on is not None:
            return self._attempt(lambda: run_on(runs.read(classifier, "testFrom"), "its testFrom data"))
        if isinstance(classifier, Learned) and not _is_trained(classifier):
            return _NO_TEST
        tests = [each for each in self._inference_runs.values() if isinstance(each, InferenceRun)]
        for run in (run for test in tests for run in test.runs if run.classifier is classifier):
            return self._attempt(partial(run_on, run.tested.objects, run.data))
        for inference, test in self._inference_runs.items():
            if inference._test_on and isinstance(test, Missing) and classifier in inference._classifiers:
                return Missing(f"It has no testFrom clause, and the test of {inference.name} failed.")
        return _NO_TEST

    def _evaluation(self, run: Run | Missing) -> Evaluation | Missing:
        if isinstance(run, Missing):
            return run
        return self._attempt(partial(evaluation, run, self._attempt(partial(mistakes, run))))

    def _classifier_curves(self, classifier: Learned[Any, Any], run: Run | Missing, recipe: Recipe) -> Curves | Missing:
        if classifier._tune_on is not None:
            run = runs.run_classifier(classifier, runs.read(classifier, "tuneOn"), _TUNE_ON, self._observer)
        if isinstance(run, Missing):
            return _NO_HELD_OUT if run is _NO_TEST else run
        again = ClassifierRetraining(classifier, recipe, run.tested, self._observer)
        return self._traced(classifier.name, again, recipe, run.data)

    # Inferences

    def _inference_section(self, inference: Inference[Any]) -> Section:
        test, anchor = self._inference_runs[inference], self._anchor(inference)
        tested = {} if isinstance(test, Missing) else {run.classifier: run for run in test.runs}
        classifiers = list(dict.fromkeys([*tested, *inference._classifiers]))
        parts = []
        for each in classifiers:
            features = self._attempt(partial(weights.features_under, inference, each))
            if each in tested or not isinstance(features, Missing | None):
                evaluated = self._evaluation(tested[each]) if each in tested else None
                name = f"{inference.name}({each.name})"
                parts.append(Part(name, f"{anchor}-{self._anchor(each)}", evaluated, features))
        found = tuning = None
        if inference._make_learner is not None:
            found = self._curves(inference, partial(self._inference_curves, inference, classifiers))
        if _is_trained(inference):
            tuning = self._tuning(inference)
        rules = test if isinstance(test, Missing) else _rules(test)
        return Section(inference.name, anchor, "inference", inference.__doc__, parts, rules, found, tuning)

    def _inference_curves(
        self, inference: Inference[Any], classifiers: Sequence[Any], recipe: Recipe
    ) -> Curves | Missing:
        test = self._inference_runs[inference]
        constrained = [
            each
            for each in self._declared
            if isinstance(each, Constrained) and each._inference is inference and each._test_on is not None
        ]
        measure: Callable[[], Scores]
        if inference._tune_on is not None:
            heads = runs.read(inference, "tuneOn")
            data, measure = _TUNE_ON, partial(retraining.scores_under, inference, heads, classifiers)
        elif isinstance(test, InferenceRun):
            data, measure = "its testFrom data", partial(retraining.scores_under, inference, test.heads, classifiers)
        elif constrained:
            data = f"the testFrom data of {' and '.join(each.name for each in constrained)}"
            measure = partial(retraining.scores_on, {each: runs.read(each, "testFrom") for each in constrained})
        else:
            return _NO_HELD_OUT if test is _NO_TEST else test
        return self._traced(
            inference.name, InferenceRetraining(inference, recipe, measure, self._observer), recipe, data
        )

    # Both

    def _tuning(self, declared: Any) -> Tuning | Missing:
        return settings.tuning(declared, settings.ranking_of(self._built, declared))

    def _curves(self, declared: Any, make: Callable[[Recipe], Curves | Missing]) -> Curves | Missing:
        if not self._with_curves:
            return Missing("They were left out by --no-curves.")

        def made() -> Curves | Missing:
            # If there is no model, that is the reason to give.
            declared._load()
            return make(settings.built_recipe(declared, settings.ranking_of(self._built, declared)))

        return self._attempt(made)

    def _traced(self, name: str, again: Retraining, recipe: Recipe, data: str) -> Curves:
        with self._observer.working(f"{name}: curves") as progress:
            return curves(again, recipe, data, progress)


def _rules(test: InferenceRun) -> Rules:
    report = test.report
    return Rules(report.count, in_words(report.methods), report.infeasible, report.unproved, report.statements)
