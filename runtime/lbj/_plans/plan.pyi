from collections.abc import Callable
from typing import Any

from lbj._features.extractor import Compiled
from lbj._features.sink import Sink
from lbj._plans.expressions import Expression

class Plan(Compiled):
    expression: Expression
    def __init__(self, package: Any, describe: Callable[[], Expression]) -> None: ...
    def __call__(self, item: object, sink: Sink, /) -> None: ...
