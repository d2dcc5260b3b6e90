"""A learner that only counts tags."""

from collections import Counter, defaultdict

import lbj


class MostFrequentTag(lbj.Learner):
    """Scores tags by how often they went with an object's most specific feature.

    That is the rarest of those met at least `evidence` times. Tags that never went with it are impossible.
    """

    shuffle = False

    def __init__(self, evidence=1):
        self.evidence = evidence
        self.counts = defaultdict(Counter)
        self.overall = Counter()

    def learn(self, features, label):
        self.overall[label] += 1
        for feature in features:
            self.counts[feature.classifier, feature.value][label] += 1

    def scores(self, features):
        candidates = (self.seen(feature.classifier, feature.value) for feature in features)
        trusted = (tags for tags in candidates if tags.total() >= self.evidence)
        return min(trusted, key=Counter.total, default=self.overall)

    def seen(self, classifier, value):
        """How often each tag went with that value of the classifier of that name."""
        return self.counts.get((classifier, value)) or Counter()

    def state(self):
        return self.counts, self.overall

    def restore(self, state):
        counts, overall = state
        self.counts = defaultdict(Counter, {feature: Counter(tags) for feature, tags in counts.items()})
        self.overall = Counter(overall)
