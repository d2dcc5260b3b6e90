from typing import Any

class Function:
    _core: Any
    def __call__(self, item: Any, /) -> Any: ...
