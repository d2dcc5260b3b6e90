"""Finds the names in a text, and their relations. Build relations.lbj first."""

from relations_lbj import Entity, Fact

TEXT = "Alan Turing worked for Manchester University in England."

for span in Entity.spans(TEXT):
    print(span.label, span.text, span.confidence)
for fact in Fact.relations(TEXT):
    print(fact.first.text, fact.label, fact.second.text, fact.confidence)
