"""What running a constraint or an inference can reach, in its own spec and in others."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from lbjc.analysis import library
from lbjc.analysis.bodies import called_names
from lbjc.analysis.graphs import Gathered
from lbjc.analysis.program import Classifier, Constrained, Program, Rules
from lbjc.diagnostics.source import Span
from lbjc.syntax import formulas, nodes
from lbjc.syntax.python import Code

# A declaration's name in its own program, which is None for the one being analysed.
_Place = tuple[Program | None, str]


class CallGraph:
    def __init__(
        self,
        rules: Mapping[str, Rules],
        imported: Mapping[str, tuple[Program, str]],
        classifiers: Mapping[str, Classifier],
    ) -> None:
        self._rules, self._imported, self._classifiers = rules, imported, classifiers
        self._kinds = Gathered(self._invoked, self._own_kinds)
        self._kinds_in_model = Gathered(self._invoked_in_model, self._own_kinds)
        self._tuned = Gathered(self._invoked_in_model, self._own_tuned)
        self._untrained = Gathered(self._invoked, self._own_untrained)
        self._answers = Gathered(self._invoked, self._own_answers)

    def unnestable(self, name: str) -> str | None:
        """In words, if it adds to the objective or the variables, and so has no truth value."""
        place = self._imported.get(name, (None, name))
        declaration, kinds = self._at(place).declaration, self._kinds(place)
        if not isinstance(declaration, nodes.Constraint):
            return f"the {type(declaration).__name__.lower()} {name}"
        if nodes.Factor in kinds or nodes.Inference in kinds:
            return f"{name}, which invokes a factor or an inference,"
        if formulas.Objective in kinds:
            return f"{name}, which has `maximize` or `minimize`,"
        has_any = formulas.Penalty in kinds or formulas.Out in kinds
        return f"{name}, which has `penalty` or `out`," if has_any else None

    def jointly_trained(self, name: str) -> str | None:
        """In words, what has weights that only a joint learner sets."""
        kinds = self._kinds_in_model((None, name))
        return "factors" if nodes.Factor in kinds else "`penalty learn`" if "learn" in kinds else None

    def has_auto(self, name: str) -> bool:
        return "auto" in self._kinds_in_model((None, name))

    def tuned_weights(self, name: str) -> tuple[Code, ...]:
        return self._tuned((None, name))

    def untrained_models(self, name: str) -> tuple[str, ...]:
        """This spec's inferences that have weights to train, and no data."""
        return self._untrained((None, name))

    def answers_asked(self, name: str) -> tuple[tuple[str, Constrained, Span], ...]:
        """The calls, in this spec's rules, of constrained classifiers."""
        return self._answers((None, name))

    def _at(self, place: _Place) -> Rules:
        program, name = place
        return (program.rules if program else self._rules)[name]

    def _invoked(self, place: _Place) -> list[_Place]:
        program = place[0]
        imported = program.imported if program else self._imported
        return [imported.get(name, (program, name)) for name in self._at(place).invoked]

    def _invoked_in_model(self, place: _Place) -> list[_Place]:
        """An invoked inference is a model of its own."""
        return [each for each in self._invoked(place) if not isinstance(self._at(each).declaration, nodes.Inference)]

    def _formulas(self, place: _Place) -> Iterator[formulas.Formula]:
        statements = self._at(place).declaration.body.statements
        return (part for statement in statements for part in formulas.walk(statement.formula))

    def _own_kinds(self, place: _Place) -> Iterator[type | str]:
        """The types of the declaration and of its formulas, and the words that stand for weights."""
        yield type(self._at(place).declaration)
        if library.CHAIN in self._at(place).library.values():
            yield nodes.Factor
        for formula in self._formulas(place):
            yield type(formula)
            if isinstance(formula, formulas.Penalty) and isinstance(formula.weight, str):
                yield formula.weight

    def _own_tuned(self, place: _Place) -> list[Code]:
        weights = (each.weight for each in self._formulas(place) if isinstance(each, formulas.Penalty))
        return [weight for weight in weights if isinstance(weight, Code) and weight.sets]

    def _own_untrained(self, place: _Place) -> Iterator[str]:
        (program, name), rules = place, self._at(place)
        is_own_model = program is None and isinstance(rules.declaration, nodes.Inference)
        if is_own_model and not rules.clauses.has_data and self.jointly_trained(name):
            yield name

    def _own_answers(self, place: _Place) -> Iterator[tuple[str, Constrained, Span]]:
        for code in self._at(place).declaration.body.codes if place[0] is None else ():
            for called in called_names(code):
                definition = getattr(self._classifiers.get(called), "definition", None)
                if isinstance(definition, Constrained):
                    yield called, definition, code.reads[called]
