"""Trains a small network with each loss, and decodes it without and with the rules. Build neural.lbj first."""

import random
import re
import sys
import zlib

import torch
from neural_lbj import ACTIONS, PAIRS, SCENARIOS, TEST, TRAIN, Action, Legal, Scenario, read
from torch import nn

import lbj.torch

BUCKETS, WIDTH, STEPS, BATCH = 4096, 64, 400, 32
SEMANTIC_WEIGHT = 0.1
LOSSES = ("cross-entropy", "likelihood", "cross-entropy and semantic")


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.dropout = nn.EmbeddingBag(BUCKETS, WIDTH), nn.Dropout(0.3)
        self.scenario, self.action = nn.Linear(WIDTH, len(SCENARIOS)), nn.Linear(WIDTH, len(ACTIONS))
        nn.init.normal_(self.words.weight, std=0.01)

    def forward(self, commands):
        """The scores, as lbjc takes them."""
        ids = [[zlib.crc32(word.encode()) % BUCKETS for word in re.findall(r"\w+", c.text.lower())] for c in commands]
        starts = torch.tensor([0, *map(len, ids[:-1])]).cumsum(0)
        hidden = self.dropout(self.words(torch.tensor([each for own in ids for each in own]), starts))
        return {Scenario: (commands, self.scenario(hidden)), Action: (commands, self.action(hidden))}


def cross_entropy(commands, scores):
    scenarios = torch.tensor([SCENARIOS.index(c.scenario) for c in commands])
    actions = torch.tensor([ACTIONS.index(c.action) for c in commands])
    loss = nn.functional.cross_entropy
    return loss(scores[Scenario][1], scenarios) + loss(scores[Action][1], actions)


def trained(loss, labelled, unlabelled, seed):
    torch.manual_seed(seed)
    network, chance = Network(), random.Random(seed)
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for step in range(STEPS):
        batch = chance.sample(labelled, min(BATCH, len(labelled)))
        if loss == "likelihood":
            total = lbj.torch.likelihood_loss(Legal, batch, network(batch)).mean()
        else:
            total = cross_entropy(batch, network(batch))
        # From the start, it would only push an ignorant network towards whichever legal pair is ahead.
        if loss.endswith("semantic") and step >= STEPS // 2:
            batch = chance.sample(unlabelled, min(BATCH, len(unlabelled)))
            total += SEMANTIC_WEIGHT * lbj.torch.semantic_loss(Legal, batch, network(batch)).mean()
        optimizer.zero_grad()
        total.backward()
        optimizer.step()
    return network.eval()


def judged(network, commands):
    """The shares of its own answers that are right and that are illegal; and the share right under the rules."""
    scores, golds = network(commands), [(c.scenario, c.action) for c in commands]
    scenarios, actions = (scores[each][1].argmax(1).tolist() for each in (Scenario, Action))
    own = [(SCENARIOS[scenario], ACTIONS[action]) for scenario, action in zip(scenarios, actions, strict=True)]
    solutions = Legal.solve_all(commands, scores=scores)
    ruled = [(each[Scenario, c], each[Action, c]) for each, c in zip(solutions, commands, strict=True)]
    counts = (
        sum(pair == gold for pair, gold in zip(own, golds, strict=True)),
        sum(pair not in PAIRS for pair in own),
        sum(pair == gold for pair, gold in zip(ruled, golds, strict=True)),
    )
    return [count / len(commands) for count in counts]


def few_of(commands, count, seed):
    """So many of each pair, and the rest."""
    shuffled = random.Random(seed).sample(commands, len(commands))
    chosen = [each for pair in PAIRS for each in [c for c in shuffled if (c.scenario, c.action) == pair][:count]]
    return chosen, [c for c in commands if c not in chosen] or chosen


if __name__ == "__main__":
    labelled, unlabelled = few_of(read(TRAIN), int(sys.argv[1]) if sys.argv[1:] else 5, seed=0)
    for loss in LOSSES:
        right, illegal, ruled = judged(trained(loss, labelled, unlabelled, seed=0), read(TEST))
        print(f"{loss}: {right:.1%} right and {illegal:.1%} illegal; under the rules, {ruled:.1%} right")
