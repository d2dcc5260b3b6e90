"""Understands a few commands, or asks again. Build assistant.lbj first."""

from assistant_lbj import Command, Intent, Slot

from lbj.data import Sentence

for text in ("wake me up at seven tomorrow", "will it rain in paris", "purple"):
    command = Sentence.from_text(text)
    if Intent(command) is None:
        print(f"{text!r}: please say that another way")
    else:
        print(f"{text!r}: {Command(command)}", {span.label: span.text for span in Slot.spans(command)})
