"""An object whose features were extracted before it was saved."""

from dataclasses import dataclass
from typing import Any

from lbj._errors import brief
from lbj.data._text import brief_mapping


@dataclass(eq=False, repr=False)
class Example:
    """`features` is a dict for `senseall`, and `label` a value for a labeler. None stands for a missing one."""

    features: dict[Any, Any]
    label: Any = None

    def __repr__(self) -> str:
        return f"Example({brief_mapping(self.features, 4)}, label={brief(self.label)})"
