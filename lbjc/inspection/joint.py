"""What to tell a user who names a classifier whose weights an inference keeps."""

from __future__ import annotations

import contextlib
from typing import Any

from lbj._tools import ConstrainedCore, LearnedCore
from lbjc.analysis.loader import load
from lbjc.analysis.program import Classifier, Program
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.inspection.built import Built
from lbjc.syntax import nodes


def check_has_model(built: Built, declared: Any) -> None:
    if not isinstance(declared, LearnedCore) or (trainer := declared.trainer()) is None:
        return
    place, hint = built.source.whole_file, None
    # The spec may have been edited since it was built.
    with contextlib.suppress(Failure, KeyError):
        programs = {each.package: each for each in load(built.source.path)[0].with_imports()}
        classifier = programs[declared.package.module].classifiers[declared.name]
        place, hint = classifier.span, _hint_to_declare(classifier, programs[trainer.package.module], trainer.name)
    for name, each in built.declarations.items():
        if isinstance(each, ConstrainedCore) and each.unconstrained is declared:
            hint = f"name `{name}` instead, which is {declared.name} under {each.inference.name}"
            break
    raise Failure(Problem.NO_OWN_MODEL.at(place, name=declared.name, inference=trainer.name, hint=hint))


def _hint_to_declare(classifier: Classifier, program: Program, name: str) -> str | None:
    inference, kind = program.rules[name].declaration, classifier.parameter.type_name
    if not isinstance(inference, nodes.Inference):
        return None
    steps = f"declare `{classifier.returns} Best({kind} x) <- {name}({classifier.name})`"
    found = {inference.head.type_name, *(each.parameter.type_name for each in inference.finders)}
    if kind not in found and (kind, inference.head.type_name) != ("Token", "Sentence"):
        steps += f", and give {name} a finder, `{kind} x {{ return ... }}`, that returns the head which x is in"
    return f"{steps}; then build again, and name `Best` instead"
