"""Where the pickles of the first release look for the function that opens them."""

from typing import Any

from lbj._packages.pickling import restore_imported


def _imported(module: str, name: str, changed: dict[str, Any]) -> object:
    return restore_imported(module, name, [(module, *each) for each in changed.items()])
