"""Finds the spans in the texts on the command line, or in an example."""

import sys

from tagger_lbj import Entity

for text in sys.argv[1:] or ["Book a train to San Jose on Friday at 7:45."]:
    for span in Entity.spans(text):
        print(f"{span.label:<6} {span.confidence:.2f} {span.text}")
