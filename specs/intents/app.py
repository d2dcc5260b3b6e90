"""Prints what each message asks for. Build intents.lbj first."""

import sys

from intents_lbj import Intent

SAMPLES = ["I think my card was stolen", "how much money do I have left?", "send 20 to my landlord"]

for text in sys.argv[1:] or SAMPLES:
    print(f"{text!r} -> {Intent({'text': text})}")
