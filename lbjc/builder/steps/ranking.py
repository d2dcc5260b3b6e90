"""The points of a grid, best first."""

from __future__ import annotations

import statistics
from collections.abc import Sequence

from lbj._tools import Validation, printable, record

_MOST_SHOWN = 20


@record
class Entry:
    index: int
    recipe: str
    # One for each fold; none if training failed, for the reason given.
    scores: Sequence[float]
    failure: str | None = None

    @property
    def mean(self) -> float:
        return statistics.fmean(self.scores)


class Ranking:
    def __init__(
        self, name: str, metric: str, lower_is_better: bool, validation: Validation | None, entries: Sequence[Entry]
    ) -> None:
        """Ties go to the earlier entry."""
        self._name, self._metric, self._validation = name, metric, validation
        sign = 1 if lower_is_better else -1
        self.entries = sorted(entries, key=lambda entry: (0, sign * entry.mean) if entry.scores else (1, 0))

    def __str__(self) -> str:
        validation, rows = self._validation, self.entries[:_MOST_SHOWN]
        how = "on the `tuneOn` data"
        if validation is not None:
            how = f"over {validation.folds} {validation.split} folds, with {100 * (1 - validation.alpha):g}% intervals"
        figures = [self._figure(entry) for entry in rows]
        width = max(map(len, figures))
        lines = [f"{self._name}: {self._metric} {how}"]
        for rank, (entry, figure) in enumerate(zip(rows, figures, strict=True), 1):
            lines.append(f"{rank:4}  {figure:>{width}}  {printable(entry.recipe)}")
        hidden = len(self.entries) - len(rows)
        return "\n".join(lines + [f"      and {hidden:,} more, which --json lists"] * (hidden > 0))

    def _figure(self, entry: Entry) -> str:
        if not entry.scores:
            return "failed"
        return f"{entry.mean:.4f}" + (
            f" +- {self._validation.half_width(entry.scores):.4f}" if self._validation else ""
        )

    def metrics(self) -> dict[str, float]:
        return {f"{'cval' if self._validation else 'tuning'}_{self._metric}": self.entries[0].mean}

    def as_json(self) -> dict[str, object]:
        return {
            "metric": self._metric,
            "ranking": [{"recipe": each.recipe, **self._facts(each)} for each in self.entries],
        }

    def _facts(self, entry: Entry) -> dict[str, object]:
        if not entry.scores:
            return {"failure": entry.failure}
        if self._validation is None:
            return {"score": entry.mean}
        half = self._validation.half_width(entry.scores)
        return {"score": entry.mean, "interval": [entry.mean - half, entry.mean + half], "folds": list(entry.scores)}
