"""Where the pickles of the first release look for the function that opens them."""

from typing import Any

from lbj._packages.loading import imported


def _imported(module: str, name: str, changed: dict[str, Any]) -> object:
    return imported(module, name, [(module, *each) for each in changed.items()])
