"""Checking one classifier's declaration, and lowering it."""

from __future__ import annotations

import dataclasses

from lbjc.analysis.applied import check_offsets, lower_applied
from lbjc.analysis.bodies import check_body, check_returning
from lbjc.analysis.learning import check_clauses
from lbjc.analysis.program import (
    AllOf,
    Classifier,
    Constrained,
    Features,
    Learned,
    Pairings,
    Scores,
    Shifted,
    Use,
    Vector,
    Written,
    uses_on_the_object,
)
from lbjc.analysis.scope import Scope
from lbjc.analysis.types import common_kind, fits, type_of
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes
from lbjc.syntax.clauses import with_outer
from lbjc.syntax.formulas import Using
from lbjc.syntax.nodes import Kind, ReturnType, Shape, value_text
from lbjc.syntax.python import Code

_LEARNABLE = ("discrete", "real", "discrete%")
_LISTED = "discrete, real or discrete%"


def lower(scope: Scope, declaration: nodes.Classifier) -> list[Classifier]:
    """The hidden classifiers of a declaration, and then its own."""
    return _Lowering(scope, declaration).lower()


def lower_inputs(scope: Scope, factor: nodes.Factor) -> list[Classifier]:
    """The hidden classifiers of a factor's `using`. The last is the whole of it."""
    assert factor.features is not None
    returns = ReturnType(Kind.MIXED, Shape.NAMED)
    whole = nodes.Classifier(factor.name, returns, factor.parameters[-1], factor.features, None, False, None, None)
    return _Lowering(scope, whole).lower_hidden()


def lower_usings(scope: Scope, rules: nodes.Invocable) -> tuple[list[Classifier], dict[Using, Use]]:
    """The hidden classifiers made for a body's `penalty learn using` features, and each penalty's outermost one."""
    returns, hidden, wholes = ReturnType(Kind.MIXED, Shape.NAMED), list[Classifier](), {}
    for using in rules.body.usings:
        parameter = nodes.Parameter(Code(using.item.span), nodes.Name(using.parameter, using.item.span))
        whole = nodes.Classifier(rules.name, returns, parameter, using.features, None, False, None, None)
        first = len(hidden)
        scope.enclosing_names = rules.body.local_names
        last = _Lowering(scope, whole, hidden).lower_hidden()[-1]
        scope.enclosing_names = ()
        wholes[using] = Use(last.name, last.returns, last.span)
        # The features are a function of the one object, so such a name would mean the module's, or a builtin.
        for code in (code for each in hidden[first:] for code in each.codes):
            for name in sorted(code.reads.keys() & rules.body.local_names):
                scope.report(Problem.LOCAL_IN_FEATURES.at(code.reads[name], name=name))
    return hidden, wholes


class _Lowering:
    def __init__(self, scope: Scope, declaration: nodes.Classifier, hidden: list[Classifier] | None = None) -> None:
        """New hidden classifiers are appended to `hidden`, and numbered after those already there."""
        self._scope, self._report, self._declaration = scope, scope.report, declaration
        self._name, self._returns = declaration.name.text, declaration.returns
        self._hidden = [] if hidden is None else hidden
        self._is_resolved = True

    def lower(self) -> list[Classifier]:
        declaration, expression = self._declaration, self._settled(self._declaration.expression)
        labeler = self._labeler()
        returns, clauses = self._returns, self._clauses()
        voters = self._voters(expression) if isinstance(expression, nodes.Learn) else ()
        definition: Written | Learned | Scores | Vector | Constrained | Features
        if isinstance(expression, nodes.Learn):
            definition = self._learned(expression, clauses, labeler)
            if not returns.has_values and labeler is not None and labeler.returns.has_values:
                # Another spec's names mean nothing here.
                listing = None if labeler.origin else labeler.returns.listing
                returns = dataclasses.replace(returns, values=labeler.returns.values, listing=listing)
        elif isinstance(expression, nodes.Vector):
            self._check_returning(expression)
            definition = Vector(expression.body, expression.batch_size, expression.is_stored)
        elif isinstance(expression, nodes.Scores):
            definition = self._scores(expression)
        elif isinstance(expression, nodes.Constrained):
            definition = self._constrained(expression)
        elif isinstance(expression, nodes.Inline) and expression.returns is None:
            definition = check_body(self._scope, self._name, returns, expression.body)
        else:
            definition = self._composed(expression, returns)
        if returns.listing is not None:
            self._scope.check_reads(returns.listing)
        own = Classifier(
            name=self._name,
            span=declaration.name.span,
            returns=returns,
            parameter=declaration.parameter,
            definition=definition,
            labeler=labeler,
            doc=declaration.doc,
            cached=declaration.cached,
            cache_field=self._cache_field(),
            clauses=clauses,
            voters=voters,
        )
        return [*self._hidden, own]

    def _settled(self, expression: nodes.Expression) -> nodes.Expression:
        """`A(b)` may be a constrained classifier or an applied one. The first name decides, or else the second."""
        if not isinstance(expression, nodes.Constrained) or self._scope.find_rules(expression.inference.text):
            return expression
        first, second = expression.inference, expression.classifier
        is_part = second.text.partition(".")[0] == self._declaration.parameter.name.text
        is_applied = first.text in self._scope.library or self._scope.find_classifier(first.text, first.span)
        is_classifier = not is_part and self._scope.find_classifier(second.text, second.span)
        return expression.as_applied if is_part or (is_applied and not is_classifier) else expression

    def lower_hidden(self) -> list[Classifier]:
        expression = self._declaration.expression
        self._hide(self._features(expression, self._returns), self._returns, expression.span)
        return self._hidden

    def _clauses(self) -> nodes.LearnClauses:
        declaration, test_on = self._declaration, self._declaration.test_on
        if isinstance(learn := declaration.expression, nodes.Learn):
            if test_on and learn.clauses.test_on:
                self._report(Problem.REPEATED_CLAUSE.at(test_on.span, clause="testFrom"))
            clauses = dataclasses.replace(learn.clauses, test_on=learn.clauses.test_on or test_on)
            return self._calibrated(clauses, needs=None if clauses.has_data else "from")
        clauses = self._calibrated(
            nodes.LearnClauses(test_on=test_on), needs=None if declaration.labeled_by else "labeledby"
        )
        check_clauses(self._scope, self._name, clauses)
        if (
            test_on
            and not declaration.labeled_by
            and not isinstance(self._settled(declaration.expression), nodes.Constrained)
        ):
            self._report(Problem.NO_LABELER.at(test_on.span, name=self._name, hint="add `labeledby Gold` before `<-`"))
        return clauses

    def _calibrated(self, clauses: nodes.LearnClauses, needs: str | None) -> nodes.LearnClauses:
        """`needs` is a word that the declaration would need, and lacks."""
        clauses = with_outer(clauses, self._declaration.outer_clauses, self._report)
        if clauses.calibrate_on is not None:
            place, returns = clauses.calibrate_on.span, str(self._returns)
            if not isinstance(self._declaration.expression, nodes.Learn | nodes.Scores) or returns == "real":
                advice = "it is for labels that are learned or scored; a constrained classifier's goes in its inference"
                self._report(Problem.MISPLACED_CALIBRATION.at(place, clause="calibrateOn", hint=advice))
            elif needs:
                self._report(Problem.CLAUSE_NEEDS_ANOTHER.at(place, clause="calibrateOn", needed=needs))
            elif clauses.abstain and returns != "discrete":
                advice = "a set of labels has no one confidence; compare each label's probability"
                self._report(Problem.MISPLACED_CALIBRATION.at(clauses.abstain[0].span, clause="abstain", hint=advice))
            elif clauses.defer_to and (returns != "discrete" or clauses.normalizer):
                advice = (
                    "it is for one label, with no `normalizedby`: its scores become the logarithms of probabilities"
                )
                self._report(Problem.MISPLACED_CALIBRATION.at(clauses.defer_to.span, clause="deferto", hint=advice))
        return clauses

    def _cache_field(self) -> str | None:
        field, parameter = self._declaration.cached_in, self._declaration.parameter.name.text
        if field is None:
            return None
        holder, _, path = field.text.partition(".")
        if holder != parameter or not path:
            self._report(Problem.BAD_CACHE_FIELD.at(field.span, parameter=parameter))
        if self._returns.shape is Shape.NAMED and not isinstance(
            self._settled(self._declaration.expression), nodes.Learn | nodes.Scores | nodes.Constrained
        ):
            self._report(Problem.GENERATOR_IN_FIELD.at(field.span))
        return path

    def _composed(self, expression: nodes.Expression, returns: ReturnType) -> Features:
        features = self._features(expression, returns)
        actual = type_of(features)
        if self._is_resolved and not fits(actual, returns):
            self._report(Problem.TYPE_MISMATCH.at(expression.span, name=self._name, declared=returns, actual=actual))
        return features

    def _features(self, expression: nodes.Expression, context: ReturnType) -> Features:
        """`context` is the type from which inline bodies take theirs."""
        parameter = self._declaration.parameter
        match expression := self._settled(expression):
            case nodes.Composite(parts):
                return AllOf(tuple(self._features(part, context) for part in parts))
            case nodes.Conjunction(parts, span):
                return Pairings(tuple(self._features(part, context) for part in parts), span)
            case nodes.Inline(body, returns, span):
                returns = returns or _inline_type(expression, context)
                return self._hide(check_body(self._scope, self._name, returns, body), returns, span)
            case nodes.Shifted(operand, offsets):
                check_offsets(self._scope, offsets, parameter)
                return Shifted(self._features(operand, context), offsets)
            case nodes.Reference(name) if name.text not in self._scope.library:
                if use := self._scope.classifier(name):
                    return use
            case nodes.Reference(name) | nodes.Applied(name):
                applied = nodes.Applied(name, getattr(expression, "arguments", ()), expression.span)
                if found := lower_applied(self._scope, applied, parameter):
                    return found
            case _:
                self._report(Problem.NESTED_LEARN.at(expression.span))
        self._is_resolved = False
        return AllOf(())

    def _hide(self, definition: Written | Features, returns: ReturnType, span: Span) -> Use:
        name = f"{self._name}#{len(self._hidden) + 1}"
        self._hidden.append(Classifier(name, span, returns, self._declaration.parameter, definition))
        return Use(name, returns, span)

    def _labeler(self) -> Use | None:
        expression, named = self._declaration.expression, self._declaration.labeled_by
        written = expression.labeler if isinstance(expression, nodes.Learn) else None
        if written is not None and named is not None:
            self._report(Problem.TWO_LABELERS.at(named.span, name=self._name))
        written = written or (nodes.Reference(named) if named else None)
        if written is None:
            return None
        if str(self._returns) not in _LEARNABLE:
            if not isinstance(expression, nodes.Learn):
                self._report(
                    Problem.LEARNED_TYPE.at(
                        written.span, name=self._name, declared=self._returns, how="tested", types=_LISTED
                    )
                )
            return None
        if isinstance(written, nodes.Inline) and written.returns is None:
            written = dataclasses.replace(written, returns=self._returns)
        features = self._features(written, self._returns)
        labeler = features if isinstance(features, Use) else self._hide(features, type_of(features), written.span)
        if self._is_resolved:
            self._check_labeler(labeler)
        return labeler

    def _voters(self, learn: nodes.Learn) -> tuple[Use, ...]:
        if learn.voters is None:
            return ()
        parts = learn.voters.parts if isinstance(learn.voters, nodes.Composite) else [learn.voters]
        voters = []
        for part in parts:
            features = self._features(part, ReturnType(Kind.DISCRETE))
            voters.append(features if isinstance(features, Use) else self._hide(features, type_of(features), part.span))
            if self._is_resolved and (voters[-1].returns.kind is not Kind.DISCRETE or voters[-1].name == self._name):
                fault = "is the classifier itself" if voters[-1].name == self._name else f"returns {voters[-1].returns}"
                self._report(Problem.BAD_VOTER.at(part.span, fault=fault))
        return tuple(voters)

    def _check_labeler(self, labeler: Use) -> None:
        if not fits(labeler.returns, self._returns):
            declared_type, actual = self._returns, labeler.returns
            self._report(Problem.LABELER_TYPE.at(labeler.span, name=self._name, declared=declared_type, actual=actual))
        elif self._returns.values is not None:
            declared = {value_text(value) for value in self._returns.values}
            extra = [value for value in labeler.returns.values or () if value_text(value) not in declared]
            if extra:
                self._report(Problem.LABELER_VALUES.at(labeler.span, name=self._name, value=repr(extra[0])))

    def _scores(self, scores: nodes.Scores) -> Scores:
        if str(self._returns) not in ("discrete", "discrete%"):
            place, types = self._declaration.name.span, "discrete or discrete%"
            self._report(
                Problem.LEARNED_TYPE.at(place, name=self._name, declared=self._returns, how="scored", types=types)
            )
        self._check_returning(scores)
        return Scores(scores.body, scores.batch_size)

    def _check_returning(self, whole: nodes.Scores | nodes.Vector) -> None:
        check_returning(self._scope, self._name, whole.body)
        if whole.batch_size is not None:
            self._scope.check_reads(whole.batch_size)

    def _constrained(self, constrained: nodes.Constrained) -> Constrained | Features:
        name, parameter = constrained.inference, self._declaration.parameter
        inference, use = self._scope.find_rules(name.text), self._scope.classifier(constrained.classifier)
        if not isinstance(inference, nodes.Inference):
            if not self._scope.is_unknowable(name.text):
                hint = self._scope.suggestion(name.text, self._scope.rules)
                self._report(Problem.NOT_AN_INFERENCE.at(name.span, name=name.text, hint=hint))
            return AllOf(())
        if use is None:
            return AllOf(())
        if not use.is_variable:
            self._report(Problem.NOT_A_VARIABLE.at(use.span, name=use.name))
        elif str(use.returns) != str(self._returns):
            self._report(
                Problem.TYPE_MISMATCH.at(constrained.span, name=self._name, declared=self._returns, actual=use.returns)
            )
        has_finder = any(finder.parameter.type_name == parameter.type_name for finder in inference.finders)
        has_finder |= parameter.type_name in ("Token", "Span", "Pair") and inference.head.type_name == "Sentence"
        if not has_finder and parameter.type_name != inference.head.type_name:
            self._report(Problem.NO_FINDER.at(name.span, inference=name.text, type=parameter.type_name))
        return Constrained(name.text, use, parameter.type_name if has_finder else None)

    def _learned(self, learn: nodes.Learn, clauses: nodes.LearnClauses, labeler: Use | None) -> Learned:
        name, place = self._name, self._declaration.name.span
        if str(self._returns) not in _LEARNABLE:
            self._report(
                Problem.LEARNED_TYPE.at(place, name=name, declared=self._returns, how="learned", types=_LISTED)
            )
        elif labeler is None and (clauses.test_on or clauses.calibrate_on or clauses.is_validated):
            hint = "tests, tuning and calibration use no votes: write `learn Label using ...`" if learn.voters else None
            self._report(Problem.NO_LABELER.at(place, name=name, hint=hint))
        elif not (labeler or learn.voters) and (clauses.train_on or not (self._returns.has_values or clauses.has_data)):
            self._report(Problem.NO_LABELER.at(place, name=name))
        # What a discrete learner predicts says nothing of its features, so a float among them is real.
        context = ReturnType(common_kind([self._returns.kind, Kind.REAL]), Shape.NAMED)
        features = self._features(learn.features, context)
        for use in uses_on_the_object(features):
            if labeler is not None and use.name == labeler.name:
                self._report(Problem.OWN_LABEL.at(use.span, name=name))
        check_clauses(self._scope, name, clauses)
        for clause, given in (
            ("allowed", clauses.allowed),
            ("normalizedby", clauses.normalizer),
            ("unlabelled", clauses.unlabelled),
            ("describedby", clauses.descriptions),
            ("votedby", learn.voters),
        ):
            if given is not None and self._returns.kind is Kind.REAL:
                self._report(Problem.ALLOWED_FOR_NUMBER.at(given.span, name=name, clause=clause))
        return Learned(features)


def _inline_type(inline: nodes.Inline, context: ReturnType) -> ReturnType:
    """The kind comes from the declaration, and the shape from whether the body senses or returns."""
    body = inline.body
    if body.senses or not any(node.value for node in body.returns):
        return ReturnType(context.kind, context.shape if not body.code.is_valid else context.shape or Shape.NAMED)
    return ReturnType(context.kind)
