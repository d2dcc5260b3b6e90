"""Collecting the feature rows of one classifier or factor, as an inference's training heads pass."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from lbj._features.examples import Rows
from lbj._features.extractor import Extractor
from lbj._features.lexicon import Lexicon
from lbj._features.merging import with_kinds
from lbj._features.row_buffer import RowBuffer
from lbj._joint.tables import WeightTable
from lbj._packages import modes
from lbj.data._survey import TokenizerSurvey


class Gatherer:
    """The feature rows of one classifier, factor or statement that is being trained."""

    def __init__(
        self,
        number: int,
        name: str,
        start: WeightTable | None,
        owner: object,
        extractor: Extractor | None,
        tokenizers: TokenizerSurvey,
        kinds: Sequence[int],
    ) -> None:
        """`kinds` fixes which names have real numbers and which discrete, as other parts of the data have shown."""
        self._tokenizers = tokenizers
        self.number, self.name, self.start, self.owner, self._extractor = number, name, start, owner, extractor
        self.lexicon = with_kinds(Lexicon() if start is None else start.lexicon, kinds)
        self._rows, self._mode = RowBuffer(self.lexicon), modes.Mode(training=owner)
        # Objects are held back until, with those of later heads, they fill a batch of vectors.
        self._waiting: list[Any] = []

    def __len__(self) -> int:
        return len(self._rows) + len(self._waiting)

    def extract(self, items: Iterable[Any], *, is_last: bool = False) -> None:
        if self._extractor is not None:
            self._waiting += items
            self._tokenizers.note_tokens(self._waiting[-1:])
            if is_last or len(self._waiting) >= (self._extractor.batch_size or 0):
                with modes.entered(self._mode):
                    self._extractor.extend(self._rows, self._waiting)
                self._waiting = []

    def stop_training(self) -> None:
        """Extract the rest as a prediction would, so that no feature reads a gold value."""
        self.extract([], is_last=True)
        self._mode = modes.Mode()

    def finished(self) -> Rows:
        self.extract([], is_last=True)
        return Rows(*self._rows.arrays())
