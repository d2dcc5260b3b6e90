"""Rewrites the word lists of the TextMate grammar from the keyword table: `python scripts/textmate.py`."""

import json
import re
from pathlib import Path

from lbjc.syntax import keywords

GRAMMAR = Path(__file__).resolve().parent.parent / "editors" / "lbj.tmLanguage.json"
# A list runs from a comment that names sections of the table to the end of its group. `\b` in it precedes each word.
_LIST = re.compile(r"(\(\?#(?:(\\\\b) )?([A-Z_ ]+)\))[^()]*")


def updated(text: str) -> str:
    def listed(match: re.Match[str]) -> str:
        words = dict.fromkeys(word for section in match[3].split() for word in getattr(keywords, section))
        return match[1] + "|".join((match[2] or "") + json.dumps(re.escape(word))[1:-1] for word in words)

    return _LIST.sub(listed, text)


if __name__ == "__main__":
    GRAMMAR.write_text(updated(GRAMMAR.read_text(encoding="utf-8")), encoding="utf-8")
