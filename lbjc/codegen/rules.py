"""Constraints, factors and inferences. A body becomes a function that tells a grounder what it reaches."""

import ast
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from lbjc.analysis.program import Program, Rules
from lbjc.codegen.formulas import FormulaWriter, call_parts, comprehension, for_clause
from lbjc.codegen.inlining import INTROSPECTION
from lbjc.codegen.layout import INDENT, WIDTH, call, group, wrappable
from lbjc.codegen.learning import ClauseWriter
from lbjc.codegen.names import Names
from lbjc.codegen.statements import Place, Spliced
from lbjc.codegen.text import expression, indented, literal, long_literal, origin
from lbjc.diagnostics.source import Span
from lbjc.syntax import formulas, nodes
from lbjc.syntax.formulas import AND, Connective, Formula, Invoke, Penalty, Quantified
from lbjc.syntax.python import Code
from lbjc.syntax.scanner import Kind, scan


class RulesView:
    def __init__(self, program: Program, names: Names, rules: Rules) -> None:
        self._program, self._names, self._rules, self._g = program, names, rules, names.grounder
        declaration, body = rules.declaration, rules.declaration.body
        # The names that the function's Python uses. A quantifier's variable must not become one of these.
        declared = (name for node in body.code.walk() if isinstance(node, ast.Global) for name in node.names)
        self._taken = {*body.code.variables, *declared, *(name for code in body.codes for name in code.reads)}
        self._formulas, self._keys, self._lines = FormulaWriter(names, rules), itertools.count(1), Counter[int]()
        # Each statement's variable, with its constructor and arguments.
        self.constants: dict[str, tuple[str, list[str]]] = {}
        self.types = f"[{names.annotation(declaration.head)}]" if isinstance(declaration, nodes.Inference) else ""
        self.parameters = [f"{self._g}: {names.runtime}.Grounder", *map(names.typed, declaration.parameters)]
        finders = enumerate(itertools.filterfalse(_is_default, getattr(declaration, "finders", ())), 1)
        self.finders = {names.private(rules.name, "head", str(number)): each for number, each in finders}
        # For a body that is shaped only in part, the functions for that part and for the rest, by their names.
        self.parts: dict[str, str] = {}
        parameters = tuple(each.name.text for each in declaration.parameters)
        if isinstance(declaration, nodes.Factor):
            self.body, constants = self._factor(declaration, parameters), {*declaration.variables} - rules.variables
            self.is_generic = any(isinstance(each.expression, ast.Call) for each in constants)
        else:
            spliced = Spliced(body, parameters, self._block)
            self.body = spliced.whole()
            if rules.shaped is not None and rules.shaped.rest:
                parts = {"shaped": rules.shaped.statements, "rest": rules.shaped.rest}
                self.parts = {names.private(rules.name, part): spliced.only(own) for part, own in parts.items()}

    @property
    def shaped(self) -> str:
        """The code that describes the body's shaped part, which the runtime grounds once for each length."""
        if (shaped := self._rules.shaped) is None:
            return ""
        parts = [f"{keyword}={name}" for keyword, name in zip(("ground", "rest"), self.parts, strict=False)]
        more = [f"reach={shaped.reach}"] * (shaped.reach is not None) + ["comes_first=False"] * (not shaped.comes_first)
        return call(f"{self._names.runtime}.Shaped", group("lambda: [", shaped.reads, "]"), *parts, *more)

    def keywords(self) -> dict[str, str]:
        """The arguments of an inference that carry its clauses."""
        inference, names = self._rules.declaration, self._names
        if not isinstance(inference, nodes.Inference):
            return {}
        finders = (f"{literal(each.parameter.type_name)}: {name}" for name, each in self.finders.items())
        tunable = ClauseWriter(names, "normalizer.").tunable
        pairs = (f"{name.text if name else None}: {tunable(code)}" for name, code in inference.normalizers)
        return {
            "finders": group("{", finders, "}") if self.finders else "",
            "normalizers": f"lambda: {group('{', pairs, '}')}" if inference.normalizers else "",
            "solver": ClauseWriter(names).thunk(inference.solver, inference.settings),
            **ClauseWriter(names).arguments(replace(inference.learning, test_on=inference.test_on)),
        }

    def _factor(self, factor: nodes.Factor, parameters: tuple[str, ...]) -> str:
        text = f"factor {self._rules.name} <- {', '.join(_on_one_line(each.span) for each in factor.variables)}"
        self._describe(self._rules.span.line, text, parameters, ['kind="factor"'])
        arguments = f"({parameters[0]},)" if len(parameters) == 1 else call("", *parameters)
        calls = (part for each in factor.variables for part in call_parts(each))
        return origin(self._rules.span) + call(f"{self._g}.factor", self._rules.name, arguments, *calls)

    def _block(self, formula: Formula, at: Place) -> str:
        code = self._stated(formula, replace(at, room=max(at.room, 0)))
        if at.room < 0 or isinstance(formula, Invoke | formulas.Out):
            return code
        text, room = _on_one_line(at.span), max(WIDTH - len(INDENT) * at.level, WIDTH // 2)
        comment = f"# Line {at.span.line}: {text if text.isprintable() else repr(text)}"
        return f"{comment if len(comment) <= room else comment[: room - 3] + '...'}\n{code}"

    def _stated(self, formula: Formula, at: Place) -> str:
        match formula:
            case Quantified("forall"):
                return self._forall(formula, at)
            case Penalty(Code() as weight, body) if not formula.is_tuned:
                at = replace(at, is_per_unit=formula.is_per_unit)
                return self._evaluated_once(weight, body, at, lambda text: replace(at, weight=text))
            case Penalty(_, body, using=formulas.Using(item=item)):
                at = replace(at, weight=formula, is_per_unit=formula.is_per_unit)
                return self._evaluated_once(item, body, at, lambda text: replace(at, item=text))
            case Penalty(_, body):
                return self._stated(body, replace(at, weight=formula, is_per_unit=formula.is_per_unit))
            case formulas.Objective(keyword):
                bound = tuple(dict.fromkeys(at.bound))
                statement = self._describe(at.span.line, _on_one_line(at.span), bound, ['kind="objective"'])
                return call(f"{self._g}.{keyword}", statement, self._formulas.whole(formula), *bound)
            case formulas.Out(variable):
                return call(f"{self._g}.out", *call_parts(variable))
            case Invoke(invoked) if at.weight is None:
                return call(f"{self._g}.invoke", *call_parts(invoked))
            case Connective() if at.weight is None and len(parts := list(_conjuncts(formula))) > 1:
                return self._in_turn(parts, at)
        names = tuple(dict.fromkeys(at.bound))
        keyed = self._keyed(at.weight) if isinstance(at.weight, Penalty) else []
        statement = self._describe(at.span.line, _on_one_line(at.span), names, keyed)
        method = f"{self._g}.{'auto' if keyed else 'penalty' if at.weight else 'require'}"
        first = [statement, at.weight] if isinstance(at.weight, str) else [statement]
        if at.item is not None:
            method, first = f"{self._g}.penalty_using", [statement, at.item]
        constants, rest = self._formulas.split_premise(formula) if at.room else ([], formula)
        whole = self._formulas.whole(rest if constants else formula, is_per_unit=at.is_per_unit)
        stated = call(method, *first, whole, *names)
        if not constants:
            return stated
        # A test counts the instances whose premise is false, so the grounder must hear of those too.
        vacuous = origin(at.span) + call(method, *first, "True", *names)
        return f"if {_all_of(*map(self._formulas.whole, constants))}:\n{indented(stated)}\nelse:\n{indented(vacuous)}"

    def _forall(self, forall: Quantified, at: Place) -> str:
        needs_scope = self._needs_scope(forall, at)
        room, items = at.room - 1 - needs_scope, expression(forall.items)
        body = self._stated(forall.body, replace(at, bound=(*at.bound, *forall.names), room=max(room, 0)))
        if room < 0:
            return comprehension(body, forall)
        function, source = self._names.private("forall", *forall.names), self._names.private("items")
        loop = f"{for_clause(forall, source if needs_scope else wrappable(items))}:\n{indented(body)}"
        return f"def {function}({source}):\n{indented(loop)}\n{call(function, items)}" if needs_scope else loop

    def _needs_scope(self, forall: Quantified, at: Place) -> bool:
        """Whether other code could tell if its variables were the function's. Renaming them would spoil messages."""
        codes = (code for part in formulas.walk(forall.body) for code in formulas.own_codes(part))
        closures = (node for code in codes for node in code.walk() if isinstance(node, ast.Lambda | ast.GeneratorExp))
        captured = {node.id for closure in closures for node in ast.walk(closure) if isinstance(node, ast.Name)}
        return bool(self._taken & {*forall.names, *INTROSPECTION} or {*forall.names} & {*captured, *at.bound})

    def _evaluated_once(self, weight: Code, body: Formula, at: Place, given: Callable[[str], Place]) -> str:
        """A weight, or the object that has one, is evaluated before the loops or the premise that follow it."""
        is_block = _is_forall(body) or self._formulas.split_premise(body)[0]
        if not is_block or isinstance(weight.expression, ast.Constant):
            return self._stated(body, given(expression(weight)))
        name = self._names.private("weight")
        stated = self._stated(body, given(origin(weight.span) + name))
        if not at.room:
            return call(f"(lambda {name}: {stated})", expression(weight))
        return f"{origin(weight.span)}{name} = {wrappable(expression(weight))}\n{stated}"

    def _in_turn(self, parts: list[Formula], at: Place) -> str:
        """Stated part by part, invoked constraints keep their own statements. A False formula stops the rest."""
        if not at.room:
            stated = ((self._stated(part, at), _is_forall(part)) for part in parts)
            return _all_of(*(f"({text} or True)" if is_list else text for text, is_list in stated))
        tests = (number for number, part in enumerate(parts[:-1]) if not (_is_forall(part) or isinstance(part, Invoke)))
        first = next(tests, len(parts))
        lines = [self._stated(part, at) for part in parts[:first]]
        if parts[first:]:
            lines.append(f"if {self._stated(parts[first], replace(at, room=0))}:")
            lines.append(indented(self._in_turn(parts[first + 1 :], replace(at, room=at.room - 1))))
        return "\n".join(lines)

    def _keyed(self, penalty: Penalty) -> list[str]:
        key = f"{self._program.package}.{self._rules.name}#{next(self._keys)}"
        if penalty.using is not None:
            inputs = self._names.classifier(self._rules.usings[penalty.using].name)
            return [f"key={literal(key)}", 'kind="using"', f"inputs=lambda: {inputs}._sense"]
        if isinstance(penalty.weight, str):
            return [f"key={literal(key)}", f"kind={literal(penalty.weight)}"]
        weight = ClauseWriter(self._names, f"{key}.").thunk(penalty.weight)
        return [f"key={literal(key)}", 'kind="tuned"', f"weight={weight}"]

    def _describe(self, line: int, text: str, names: tuple[str, ...], keywords: list[str]) -> str:
        self._lines[line] += 1
        part = ["part", str(self._lines[line])] if self._lines[line] > 1 else []
        variable = self._names.private(self._rules.name, "line", str(line), *part)
        arguments = [str(line), long_literal(text), *map(literal, names), *keywords]
        self.constants[variable] = f"{self._names.package}.statement", arguments
        return variable


def _is_default(finder: nodes.Finder) -> bool:
    """Whether a finder does what the runtime's default does. The default can take a sentence's tokens all at once."""
    body = [*map(ast.dump, finder.body.code.statements)]
    usual = ast.Return(ast.Attribute(ast.Name(finder.parameter.name.text, ast.Load()), "sentence", ast.Load()))
    return finder.parameter.type_name == "Token" and body == [ast.dump(usual)]


def _conjuncts(formula: Formula) -> Iterator[Formula]:
    """The parts of a conjunction that invokes a constraint. Any other formula is stated whole."""
    invokes = any(isinstance(part, Invoke) for part in formulas.walk(formula))
    if invokes and isinstance(formula, Connective) and formula.sign == AND:
        yield from (each for part in formula.parts for each in _conjuncts(part))
    else:
        yield formula


def _is_forall(formula: Formula) -> bool:
    return isinstance(formula, Quantified) and formula.keyword == "forall"


def _all_of(first: str, *rest: str) -> str:
    return wrappable(first, *(f"and {test}" for test in rest)) if rest else first


def _on_one_line(span: Span) -> str:
    """Its text, without its comments and line breaks."""
    tokens = [token for token in scan(span.source.text, span.start, span.end) if token.kind is not Kind.NEWLINE]
    return tokens[0].text + "".join(" " * (one.end < two.start) + two.text for one, two in itertools.pairwise(tokens))
