"""Finding the statements whose shape depends only on a head's length and the labels.

Such a statement is *shaped*: it reads no column, calls none of the user's code, and changes nothing. The runtime
grounds it once for each length, on blank tokens. A blank raises an error if it is asked for more than its place,
and the runtime checks the values that are read, so a statement that is wrongly taken for shaped only runs slower.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from lbj._tools import PURE_BUILTINS, PURE_ITERTOOLS
from lbjc.analysis.library import TAGGER_RULES
from lbjc.analysis.program import Shaped
from lbjc.analysis.scope import Scope
from lbjc.syntax import formulas, nodes
from lbjc.syntax.formulas import Formula, RuleBody
from lbjc.syntax.scopes import dotted_name

_SEQUENCES = re.compile(r"(Sentence|Sequence|[Ll]ist|[Tt]uple|Any|object)\b")
# These functions let a rule tell how far a token is from the ends, or connect distant tokens.
_COUNTING_FUNCTIONS = {"combinations", "enumerate", "len", "max", "min", "permutations", "product", "range", "sum"}
_FUNCTIONS = {*PURE_BUILTINS, *PURE_ITERTOOLS}
_ITERATORS = {"combinations", "enumerate", "pairwise", "permutations", "product", "reversed", "zip"}
_METHODS = {"endswith", "get", "items", "keys", "lower", "partition", "removeprefix", "removesuffix", "replace"}
_METHODS |= {"rpartition", "split", "startswith", "upper", "values", "index", "count", *_FUNCTIONS}
_ATTRIBUTES = {"index", "inf", "labels", "next", "previous", "sentence", "tokens"}
_Comprehension: TypeAlias = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_STATEMENTS = ast.Assign | ast.Break | ast.Continue | ast.Expr | ast.For | ast.If | ast.Pass | ast.Return
_EXPRESSIONS = (
    (ast.Attribute | ast.BinOp | ast.BoolOp | ast.Call | ast.Compare | ast.Constant | ast.Dict | ast.FormattedValue)
    | (ast.IfExp | ast.JoinedStr | ast.List | ast.Name | ast.Set | ast.Slice | ast.Starred | ast.Subscript)
    | (ast.Tuple | ast.UnaryOp | _Comprehension)
)


class _Statement:
    """What one statement at the top of a body does."""

    def __init__(
        self, scope: Scope, known: Mapping[str, Shaped | None], body: RuleBody, stated: Mapping[int, Formula]
    ) -> None:
        self._scope, self._known, self._code, self._stated = scope, known, body.code, stated
        self.is_shaped = self.is_local = True
        self.has_formulas = self.returns = self.has_effects = False
        # An upper bound on how many tokens the statement moves from its start, and the largest reach of an invoked
        # rule.
        self.steps = self.invoked_reach = 0
        # The function's variables that it reads from earlier statements, those that it binds, and module-level names.
        self.free: set[str] = set()
        self.bound: set[str] = set()
        self.reads: dict[str, None] = {}
        # `data` has the names in `reads` that may hold data. `iterators` has the variables that are bound to iterators.
        self.data: set[str] = set()
        self.iterators: set[str] = set()

    def block(self, statements: Iterable[ast.stmt], own: frozenset[str]) -> frozenset[str]:
        """Analyse a block. `own` are the variables that are certainly bound before it. Returns those bound after it."""
        for node in statements:
            self.is_shaped &= isinstance(node, _STATEMENTS)
            self.returns |= isinstance(node, ast.Return)
            # Loops that stop at an outer loop's token can count the tokens before it.
            self.is_local &= not isinstance(node, ast.Break)
            if isinstance(node, ast.Expr) and (formula := self._stated.get(self._code.span_of(node).start)):
                self.has_formulas = True
                self.formula(formula, own)
            elif isinstance(node, ast.Assign):
                self._python(node.value, own)
                names = self._targets(node.targets, own)
                # A variable that is bound again may carry a token, or a count, from one turn of a loop to the next.
                self.is_local &= not names & own
                own |= names
                if _makes_iterator(node.value):
                    # An iterator remembers how far it has been read.
                    self.iterators, self.is_local = self.iterators | names, False
            elif isinstance(node, ast.For):
                self._python(node.iter, own)
                names = self._targets([node.target], own)
                self.is_local &= not names & own
                self.block(node.body, own | names)
                self.block(node.orelse, own)
            elif isinstance(node, ast.If):
                self._python(node.test, own)
                own = self.block(node.body, own) & self.block(node.orelse, own)
            else:
                self.has_effects |= isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant)
                if isinstance(node, ast.AugAssign | ast.Delete):
                    self.has_effects = True
                    names = frozenset(each.id for each in ast.walk(node) if isinstance(each, ast.Name))
                    self.free |= names.intersection(self._code.variables) - own
                self._children(node, own)
        return own

    def _targets(self, targets: list[ast.expr], own: frozenset[str]) -> frozenset[str]:
        parts = [part for target in targets for part in ast.walk(target)]
        self.is_shaped &= not any(isinstance(each, ast.Attribute | ast.Subscript) for each in parts)
        for target in targets:
            self._python(target, own)
        return frozenset(each.id for each in parts if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store))

    def formula(self, formula: Formula, own: frozenset[str]) -> None:
        for code in formulas.own_codes(formula):
            # Skip a weight with a `{{ }}` set, since its value comes from the model.
            if code.expression is not None and not code.sets:
                self._python(code.expression, own)
        # The weight of a `penalty learn using` depends on its object's features, so it is not shaped.
        self.is_shaped &= not (isinstance(formula, formulas.Penalty) and formula.using)
        if isinstance(formula, formulas.Quantified):
            self.is_local &= formula.keyword in ("forall", "exists")
            own |= frozenset(formula.names)
        self.is_local &= not isinstance(formula, formulas.Total)
        for part in formulas.parts_of(formula):
            self.formula(part, own)
            own |= frozenset(re.findall(r"\w+", part.target) if isinstance(part, formulas.Loop) else ())

    def _children(self, node: ast.AST, own: frozenset[str]) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.stmt):
                self.block([child], own)
            else:
                self._python(child, own)

    def _python(self, node: ast.AST, own: frozenset[str], *, is_called: bool = False) -> None:
        self.is_shaped &= isinstance(node, _EXPRESSIONS) or not isinstance(node, ast.expr)
        self.is_local &= not isinstance(node, ast.Starred)
        self.has_effects |= isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
        name, scope = self._global(node, own), self._scope
        if name and (isinstance(node, ast.Name) or name in scope.imported or name in scope.library_rules):
            self._read(name, is_called=is_called)
        elif isinstance(node, ast.Name):
            (self.free if isinstance(node.ctx, ast.Load) else self.bound).update({node.id} - own)
        elif isinstance(node, ast.Attribute):
            self.is_shaped &= node.attr in (_METHODS if is_called else _ATTRIBUTES)
            self.is_local &= node.attr not in ("count", "index", *_COUNTING_FUNCTIONS)
            self.steps += node.attr in ("next", "pairwise", "previous")
            self._python(node.value, own)
        elif isinstance(node, ast.Call):
            self._python(node.func, own, is_called=True)
            for argument in (*node.args, *node.keywords):
                self._python(argument, own)
            # Zipping tokens with any other list treats each token by its distance from the start.
            zipped = {*map(_sliced, node.args)} if dotted_name(node.func) == "zip" else {"none"}
            self.is_local &= len(zipped) == 1 and "" not in zipped
        elif isinstance(node, _Comprehension):
            self._comprehension(node, own)
        else:
            if isinstance(node, ast.Subscript) and not self._global(node.value, own):
                self._note_steps(node.slice)
            self._children(node, own)

    def _comprehension(self, node: _Comprehension, own: frozenset[str]) -> None:
        bound = set(self.bound)
        for clause in node.generators:
            self._python(clause.iter, own)
            # A comprehension over the tokens reveals how many there are.
            self.is_local &= bool(self._global(clause.iter, own)) or getattr(clause.iter, "attr", "") == "labels"
            own |= self._targets([clause.target], own)
            for test in clause.ifs:
                self._python(test, own)
        self.bound = bound
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self._python(child, own)

    def _note_steps(self, index: ast.expr) -> None:
        is_slice = isinstance(index, ast.Slice)
        self.is_local &= getattr(index, "step", None) is None
        for edge in filter(
            None, [getattr(index, "lower", None), getattr(index, "upper", None)] if is_slice else [index]
        ):
            number = getattr(edge.operand if isinstance(edge, ast.UnaryOp) else edge, "value", None)
            self.is_local &= isinstance(number, int | str)
            self.steps += abs(number) + isinstance(edge, ast.UnaryOp) if isinstance(number, int) else 0

    def _global(self, node: ast.AST, own: frozenset[str]) -> str:
        """The node's dotted name if that starts with a module-level name, and otherwise the empty string."""
        name = dotted_name(node)
        root = name.partition(".")[0]
        return "" if root in own or root in self._code.variables else name

    def _read(self, name: str, *, is_called: bool) -> None:
        scope = self._scope
        self.reads[name] = None
        if name in scope.library_rules:
            self.is_shaped &= scope.library_rules[name] in TAGGER_RULES
            self.invoked_reach = max(self.invoked_reach, 1)
        elif scope.find_rules(name) is not None:
            program, there = scope.imported.get(name, (None, name))
            shaped = self._known.get(name) if program is None else program.rules[there].shaped
            self.is_shaped &= is_called and shaped is not None and not shaped.rest
            self.is_local &= shaped is not None and shaped.reach is not None
            self.invoked_reach = max(self.invoked_reach, shaped.reach or 0 if shaped else 0)
        elif scope.find_classifier(name, self._code.span) is not None:
            self.is_shaped &= scope.has_variables(name)
        elif name in _FUNCTIONS and scope.definition_named(name) is None:
            self.is_shaped &= is_called
            self.is_local &= name not in _COUNTING_FUNCTIONS
            self.steps += name == "pairwise"
        else:
            self.is_shaped &= not is_called and name in scope.names and scope.may_be_data(name)
            self.data.add(name)


def _makes_iterator(value: ast.expr) -> bool:
    if isinstance(value, ast.Call):
        return dotted_name(value.func).rpartition(".")[2] in _ITERATORS
    parts = (each for each in ast.iter_child_nodes(value) if isinstance(each, ast.expr))
    return isinstance(value, ast.GeneratorExp) or any(map(_makes_iterator, parts))


def _sliced(node: ast.expr) -> str:
    """The `s` of `s`, `s.tokens` or a slice of either. The empty string for any other expression."""
    while getattr(node, "attr", "") == "tokens" or isinstance(getattr(node, "slice", None), ast.Slice):
        node = node.value  # type: ignore[attr-defined]
    return node.id if isinstance(node, ast.Name) else ""


def shaped_part(scope: Scope, known: Mapping[str, Shaped | None], declaration: nodes.Invocable) -> Shaped | None:
    """The shaped part of a body, if any.

    `known` has the results for the rules that it invokes. Only an inference may be shaped in part.
    """
    body, parameters = declaration.body, {each.name.text for each in declaration.parameters}
    stated = {each.span.start: each.formula for each in body.statements}
    if isinstance(declaration, nodes.Inference) and not _SEQUENCES.match(declaration.head.type_name):
        return None
    if isinstance(declaration, nodes.Factor):
        whole = _Statement(scope, known, body, stated)
        whole.has_formulas = True
        for formula in stated.values():
            whole.formula(formula, frozenset(parameters))
        return _shaped_from({0: whole}, {0}, ()) if whole.is_shaped else None
    statements = {}
    # The variables that hold nothing but what shaped statements made, and that every function of the body binds.
    clean, shaped, is_unsure = set(parameters), set[int](), False
    for place, node in enumerate(body.code.statements):
        each = statements[place] = _Statement(scope, known, body, stated)
        certain = each.block([node], frozenset())
        if each.is_shaped and each.free <= clean and not is_unsure:
            shaped.add(place)
            each.is_local &= not each.bound & clean
            clean = clean - each.bound if each.has_formulas else clean | certain
        else:
            # An unshaped statement may have changed a list that an earlier statement made.
            clean &= parameters - each.bound
            # After a return or a side effect, later statements may not run, or may read a changed head or feature.
            is_unsure |= each.returns or each.has_effects
    others = [each for place, each in statements.items() if place not in shaped]
    compiled = [statements[place] for place in sorted(shaped) if statements[place].has_formulas]
    if not others:
        return _shaped_from(statements, shaped, ())
    left_out = {name for each in compiled for name in each.bound}
    kept = [place for place, each in statements.items() if place not in shaped or not each.has_formulas]
    cannot_split = any(each.returns for each in compiled) or any(statements[place].free & left_out for place in kept)
    iterators = {name for each in statements.values() for name in each.iterators}
    cannot_split |= all(any(each.free & iterators for each in part) for part in (compiled, others))
    # A change to a module-level value must reach the next head of a batch.
    data = {name for place in shaped for name in statements[place].data}
    cannot_split |= any(each.has_effects and each.data & data for each in others)
    has_scopes = any(isinstance(node, ast.Global | ast.Nonlocal) for node in body.code.walk())
    if not isinstance(declaration, nodes.Inference) or not compiled or cannot_split or has_scopes:
        return None
    return _shaped_from(statements, shaped, tuple(kept))


def _shaped_from(statements: Mapping[int, _Statement], shaped: set[int], rest: tuple[int, ...]) -> Shaped:
    own = [statements[place] for place in sorted(shaped)]
    shared = sum(each.steps for each in own if not each.has_formulas)
    reach = shared + max((each.steps + each.invoked_reach for each in own), default=0)
    last = max((place for place in shaped if statements[place].has_formulas), default=0)
    return Shaped(
        statements=tuple(sorted(shaped)),
        rest=rest,
        comes_first=all(place in shaped for place in statements if place < last),
        reads=tuple(dict.fromkeys(name for each in own for name in each.reads)),
        reach=reach if all(each.is_local for each in own) else None,
    )
