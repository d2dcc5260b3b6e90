"""What `lbjc package` says that a wheel holds, and what it left out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator


class Listing:
    def __init__(self) -> None:
        # Both are keyed by the kind of item, such as "modules".
        self._held: dict[str, set[str]] = {}
        self._omitted: dict[str, set[str]] = {}

    def hold(self, kind: str, items: Iterable[str]) -> None:
        self._held.setdefault(kind, set()).update(items)

    def omit(self, kind: str, items: Iterable[str]) -> None:
        self._omitted.setdefault(kind, set()).update(items)

    def lines(self) -> Iterator[str]:
        for heading, kinds in (("It holds:", self._held), ("It leaves out:", self._omitted)):
            if rows := list(_rows(kinds)):
                yield from (heading, *(f"    {row}" for row in rows))

    def omissions(self) -> list[str]:
        """The rows of left-out items that `--keep` can bring back."""
        return list(
            _rows({kind: items for kind, items in self._omitted.items() if kind not in ("modules", "libraries")})
        )


def _rows(kinds: dict[str, set[str]]) -> Iterator[str]:
    return (f"{kind}: {', '.join(sorted(items))}" for kind, items in kinds.items() if items)
