"""Whether a body means the same when it is pasted into another function, and with what new names."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from lbjc.syntax.python import Code, Edit
from lbjc.syntax.senses import Body

# These bind names where no ast.Name shows it, or look at their function's variables.
_DEFINITIONS = ast.AsyncFunctionDef | ast.ClassDef | ast.FunctionDef | ast.Import | ast.ImportFrom
_OWN_SCOPE_NEEDED = _DEFINITIONS | ast.Delete | ast.Global | ast.Match
INTROSPECTION = frozenset({"dir", "eval", "exec", "locals", "vars"})


def can_inline(body: Body) -> bool:
    code = body.code
    handlers = (node for node in code.walk() if isinstance(node, ast.ExceptHandler))
    if any(isinstance(node, _OWN_SCOPE_NEEDED) for node in code.walk()) or any(node.name for node in handlers):
        return False
    is_plain = not INTROSPECTION & code.reads.keys() and not bound_names(code) & code.reads.keys()
    return is_plain and set(body.returns) <= set(_last_statements(code.statements))


def _last_statements(whole: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    blocks = [whole]
    for block in blocks:
        for last in block[-1:]:
            if isinstance(last, ast.If):
                blocks += [last.body, last.orelse]
            else:
                yield last


def bound_names(code: Code) -> set[str]:
    """The variables that it assigns, in any scope."""
    stored = {node.id for node in code.walk() if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored | {node.arg for node in code.walk() if isinstance(node, ast.arg)}


def renaming(code: Code, new_names: Mapping[str, str]) -> list[Edit] | None:
    """The edits that rename these variables, or None if that is not safe."""
    edits = []
    for node in code.walk():
        # Before Python 3.12, positions inside an f-string are unreliable. Callers may pass a lambda's argument by name.
        if isinstance(node, ast.JoinedStr):
            if any(isinstance(inner, ast.Name) and inner.id in new_names for inner in ast.walk(node)):
                return None
        elif isinstance(node, ast.arg) and node.arg in new_names:
            return None
        elif isinstance(node, ast.Name) and node.id in new_names:
            span = code.span_of(node)
            edits.append(Edit(span.start, span.end, new_names[node.id]))
    return edits
