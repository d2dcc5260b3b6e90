"""Finds the relations in one sentence. Build entity_relation.lbj first."""

from corpus import Sentence
from entity_relation_lbj import EntityType, RelationType

words = ["Alfred", "Sloan", "worked", "for", "General", "Motors", "in", "Detroit", "."]
sentence = Sentence(words, [(0, 2, None), (4, 6, None), (7, 8, None)])
for mention in sentence.mentions:
    print(mention, EntityType(mention))
for pair in sentence.pairs:
    if RelationType(pair) != "none":
        print(pair.first, RelationType(pair), pair.second)
