"""Finds the names in a sentence. Build entities.lbj first."""

from entities_lbj import Entity

from lbj.data import Sentence

for span in Entity.spans(Sentence.from_text("Flights to New York are late.")):
    print(span.label, span.text, span.start, span.end, span.confidence)
