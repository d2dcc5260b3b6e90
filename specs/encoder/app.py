"""Prints what each message asks for. Build encoder.lbj first."""

import sys

from encoder_lbj import Intent

texts = sys.argv[1:] or ["my handbag was snatched", "is the parcel on its way?", "wire 20 to my aunt"]

# One call, so that the encoder gets them all together.
for text, intent in zip(texts, Intent.batch([{"text": text} for text in texts]), strict=True):
    print(f"{text!r} -> {intent}")
