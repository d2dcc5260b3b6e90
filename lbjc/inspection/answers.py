"""Testing and predicting with a built package."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from lbj import FOLD, LbjError, Report, Solution
from lbj._tools import (
    ClassifierCore,
    ConstrainedCore,
    Constraint,
    Declaration,
    InferenceCore,
    InferenceReport,
    Mode,
    Scorer,
    blame,
    brief,
    entered,
    is_candidate,
    is_chosen,
    note_searched,
    sort_key,
    splitter_of,
    with_skipped,
)
from lbj.data import Sentence, Token
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.inspection.built import Built
from lbjc.inspection.joint import check_has_model
from lbjc.inspection.records import ends_json
from lbjc.inspection.texts import candidate_json, spans_json, takes_candidates, takes_text


def has_gold(declared: Any) -> bool:
    if isinstance(declared, ConstrainedCore) and declared.labeler is None:
        declared = declared.unconstrained
    return isinstance(declared, InferenceCore) or getattr(declared, "labeler", None) is not None


def tests(built: Built, name: str | None, expression: str | None) -> Iterator[Report | InferenceReport]:
    """Test the named declaration. By default, test all with a `testFrom`, or failing that all with gold values."""
    chosen: list[Any]
    if name is not None:
        chosen = [built.find(name, "classifier with gold values, or inference,", has_gold)]
        check_has_model(built, chosen[0])
    else:
        testable: list[Any] = [each for each in built.declarations.values() if has_gold(each)]
        chosen = [each for each in testable if each.clauses.test_on] or (testable if expression else [])
    if not chosen:
        raise Failure(Problem.NO_TEST_DATA.at(built.source.whole_file, name="the spec"))
    given = None if expression is None else built.objects(expression)
    # Standard input can be read only once.
    objects = list(with_skipped(lambda: given)) if given is not None and len(chosen) > 1 else given
    for declared in chosen:
        with built.reported():
            report = own_test(built, declared) if objects is None else declared.public.test(objects)
        yield report


def own_test(built: Built, declared: Any) -> Any:
    with built.in_spec_folder(), entered(Mode()):
        return declared.public.test(objects_to_test(built, declared))


def objects_to_test(built: Built, declared: Any) -> Iterable[Any]:
    """The spec's own data. A constrained classifier borrows that of its inference, or else of its classifier."""
    owners: list[Any] = [
        declared,
        *([declared.inference, declared.unconstrained] if isinstance(declared, ConstrainedCore) else []),
    ]
    for owner in (each for each in owners if each.clauses.test_on):
        objects: Iterable[Any] = owner.objects("testFrom")
        are_heads = owner is not declared and isinstance(owner, InferenceCore) and declared.finder is not None
        if not are_heads or (objects := with_skipped(partial(_objects_in, declared, objects))):
            return objects
    raise Failure(Problem.NO_TEST_DATA.at(built.source.whole_file, name=declared.name))


def _objects_in(constrained: ConstrainedCore, heads: Iterable[Any]) -> list[Any]:
    found = []
    for head in (each for each in heads if each is not FOLD):
        note_searched([head])
        variables = constrained.inference.grounded(head).grounder.variables
        items = [each.item for each in variables if each.scorer is constrained.unconstrained]
        # Spans are read in the order of the tokens, whichever a rule mentioned first.
        found += sorted(items, key=lambda item: item.index if isinstance(item, Token) else 0)
    return found


class Asked(NamedTuple):
    """What to give beside each prediction."""

    top: int
    with_probabilities: bool
    approximate: bool


def predictions(
    built: Built, name: str, expression: str, asked: Asked, at_a_time: int
) -> Iterator[list[dict[str, Any]]]:
    """The prediction for each object as JSON, in batches of `at_a_time`."""
    top, with_probabilities, approximate = asked
    if approximate:
        declared = built.find(
            name, "inference, which --approximate needs,", lambda each: isinstance(each, InferenceCore)
        )
    else:
        declared = built.find(name, "classifier, constraint or inference", _can_predict)
    check_has_model(built, declared)
    has_scores = isinstance(declared, Scorer) and declared.has_variables
    if not has_scores and (not isinstance(declared, ConstrainedCore | InferenceCore) if with_probabilities else top):
        hint = (
            f"name `{declared.unconstrained.name}` for those before inference"
            if isinstance(declared, ConstrainedCore)
            else None
        )
        raise Failure(Problem.NO_SCORES.at(built.source.whole_file, name=name, hint=hint))
    objects, done, splits = built.objects(expression), 0, takes_text(declared)
    text_types = (str, Sentence) if takes_candidates(declared) else str
    answers: list[dict[str, Any]]
    while chunk := list(itertools.islice(objects, at_a_time)):
        with built.reported():
            has_texts = splits and all(isinstance(item, text_types) for item in chunk)
            if has_texts and isinstance(declared, ClassifierCore):
                if top or with_probabilities:
                    raise LbjError(
                        "--top and --probabilities are for tokens. For a string, each span has its confidence."
                    )
                answers = [{"prediction": spans_json(declared, text)} for text in chunk]
            else:
                if splits and isinstance(declared, InferenceCore):
                    chunk = list(splitter_of(declared).prepared(chunk))
                answers = answers_json(declared, chunk, range(done, done + len(chunk)), asked)
            for answer, item in zip(answers, chunk, strict=True):
                if isinstance(declared, ClassifierCore) and (ends := _pair_json(item)):
                    answer["object"] = ends
                if top and has_scores:
                    answer["top"] = declared.public.top(item, top)
                if with_probabilities and isinstance(declared, ClassifierCore):
                    answer["probabilities"] = list(ranked(declared.public.probabilities(item)).items())[: top or None]
        yield [{"index": index, **answer} for index, answer in enumerate(answers, done)]
        done += len(chunk)


def _can_predict(declared: Declaration) -> bool:
    return isinstance(declared, ClassifierCore | InferenceCore) or isinstance(declared.public, Constraint)


def answers_json(declared: Any, items: list[Any], positions: range, asked: Asked) -> list[dict[str, Any]]:
    if isinstance(declared, ClassifierCore):
        return [{"prediction": as_json(each)} for each in declared.batch(items, positions.__getitem__)]
    answers = []
    for position, item in zip(positions, items, strict=True):
        try:
            if isinstance(declared, InferenceCore):
                marginals = (
                    declared.marginals(item, approximate=asked.approximate) if asked.with_probabilities else None
                )
                answers.append(_solution_json(declared.solve(item), marginals))
            else:
                answers.append({"prediction": declared.public(item)})
        except Exception as error:
            blame(error, declared.name, item, position)
            raise
    return answers


def _pair_json(item: Any) -> dict[str, Any] | None:
    ends = ends_json(item)
    return candidate_json(item) if ends and is_candidate(item) else ends


def _solution_json(solution: Solution, marginals: Any) -> dict[str, Any]:
    values: list[dict[str, Any]] = []
    for (classifier, item), value in solution.items():
        # A sentence has thousands of candidates, of which few are chosen.
        if is_candidate(item) and not is_chosen(value):
            continue
        shown = candidate_json(item) if is_candidate(item) else ends_json(item) or brief(item)
        values.append({"classifier": classifier.name, "object": shown, "value": as_json(value)})
        if marginals is not None:
            values[-1]["probabilities"] = list(ranked(marginals[classifier, item]).items())
    found = {"prediction": values, "objective": solution.objective, "optimal": solution.optimal}
    if marginals is not None and not marginals.exact:
        return {**found, "exact": False}
    return found if marginals is None else {**found, "probability": solution.probability}


def ranked(numbers: dict[Any, float]) -> dict[Any, float]:
    """The same items, with the highest number first."""
    return dict(sorted(numbers.items(), key=lambda pair: -pair[1]))


def as_json(result: Any) -> Any:
    return sorted(result, key=sort_key) if isinstance(result, frozenset) else result
