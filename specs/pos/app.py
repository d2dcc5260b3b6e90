"""Tags a sentence. Build pos.lbj first."""

import sys

from pos_lbj import Tag

from lbj.data import Sentence

sentence = Sentence.of(sys.argv[1:] or ["The", "children", "opened", "a", "small", "window", "."])
print(*(f"{token.form}/{tag}" for token, tag in zip(sentence, Tag.batch(sentence), strict=True)))
