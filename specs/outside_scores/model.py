"""The outside model: word overlap with each label's description.

Anything that scores a list of texts can take its place, such as a neural network or an LLM.
"""

import re

DESCRIPTIONS = {
    "billing": "bill billing account payment pay money",
    "billing/refund": "refund back return charged twice",
    "billing/invoice": "invoice receipt copy tax",
    "technical": "app website technical problem broken",
    "technical/login": "login log password locked sign",
    "technical/outage": "down outage offline everyone nothing loads",
    "other": "thanks feedback hello question",
    "urgent": "urgent now immediately asap losing",
}


def score_texts(texts: list[str], labels: list[str]) -> list[dict[str, float]]:
    """For each text, each label's score. Above 0 means that the label seems to apply."""
    bags = [set(re.findall(r"\w+", text.lower())) for text in texts]
    return [{label: len(bag & set(DESCRIPTIONS[label].split())) - 0.6 for label in labels} for bag in bags]
