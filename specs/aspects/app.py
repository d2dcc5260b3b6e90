"""Answers with a command that training never met. Build aspects.lbj first."""

from aspects_lbj import Command

request = {"text": "lower the lights"}
print(Command(request))
print("aspects:", Command.aspects(request))
print("surest:", Command.partial(request, 1))
print("best three:", [label for label, _ in Command.top(request, 3)])
