from collections.abc import Callable
from typing import Any

class Function:
    _compute: Callable[[Any], Any]
    def __call__(self, item: Any, /) -> Any: ...
