"""A factor: a function that tells the grounder its variables."""

from __future__ import annotations

import ast

from lbjc.analysis.program import Rules
from lbjc.codegen.formulas import FormulaWriter
from lbjc.codegen.names import Names
from lbjc.codegen.text import literal, origin
from lbjc.syntax import nodes


def factor_body(names: Names, rules: Rules, factor: nodes.Factor) -> str:
    writer = FormulaWriter(names, rules, factor.name.span)
    arguments = "".join(f"{each.name.text}, " for each in factor.parameters).rstrip()
    calls = ", ".join(map(writer.call_parts, factor.variables))
    return f"{origin(rules.span)}{names.grounder}.factor({rules.name}, ({arguments}), {calls})"


def factor_arguments(names: Names, rules: Rules, factor: nodes.Factor) -> dict[str, str]:
    arguments = {"arity": literal(len(factor.variables))}
    if any(each not in rules.variables and isinstance(each.expression, ast.Call) for each in factor.variables):
        arguments["is_generic"] = "True"
    if rules.inputs is not None:
        arguments["inputs"] = f"lambda: {names.classifier(rules.inputs.name)}._sense"
    return arguments
