"""A sentence's candidate arcs. Each is a `Pair` of a head and a word, with attributes for the features to read."""

from collections import defaultdict
from collections.abc import Iterator

from lbj.data import Pair, Sentence, Token

ROOT = Sentence("id form upos xpos", [("0", "ROOT", "ROOT", "ROOT")])[0]
MARKER_TAGS = {"ADP", "AUX", "CCONJ", "PART", "SCONJ"}
FUNCTION_TAGS = MARKER_TAGS | {"DET", "PUNCT"}


def arcs_to(word: Token) -> Iterator[Pair]:
    """One from the root, and one from each other word. Function words are seldom heads, so only near ones count.

    `reach` is the distance, `rivals` counts the nearer words with the head's tag, and `between` describes the gap.
    """
    before, after = word.sentence.tokens[: word.index], word.sentence.tokens[word.index + 1 :]
    verbs = min(sum(t.upos == "VERB" for t in before), 2)
    yield Pair(ROOT, word, side="root", reach=f"root {word.index.bit_length()}", rivals="root", between=f"root {verbs}")
    for side, heads in (("left", reversed(before)), ("right", after)):
        passed = defaultdict(int)
        for gap, head in enumerate(heads):
            if gap < 2 or head.upos not in FUNCTION_TAGS:
                reach, rivals = f"{side} {gap.bit_length()}", f"{side} {min(passed[head.upos], 3)}"
                between = f"{side} {min(passed['VERB'], 2)} {min(passed['PUNCT'], 2)} {passed['CCONJ'] > 0}"
                yield Pair(head, word, side=side, reach=reach, rivals=rivals, between=between)
            passed[head.upos] += 1


def likeliest_arcs(s: Sentence, model, count: int) -> list[Pair]:
    """The model's best `count` for each word. It also keeps the root and the word before, so there is always a tree."""
    arcs = [p for word in s for p in arcs_to(word)]
    ranked = defaultdict(list)
    for place in (-model.probabilities_all(arcs)[:, 1]).argsort(kind="stable").tolist():
        ranked[arcs[place].second].append(arcs[place])
    kept = []
    for word in s:
        own = [p for rank, p in enumerate(ranked[word]) if rank < count or p.first in (ROOT, word.previous)]
        heads = [p.first for p in own]
        for rank, p in enumerate(own):
            p.rank, p.heads = str(rank), heads
        kept += own
    describe_surroundings(kept, {word: ranked[word][0].first for word in s})
    return kept


def describe_surroundings(arcs: list[Pair], guesses: dict[Token, Token]) -> None:
    """Note how each arc would fit in, if every other word had the head that was guessed for it.

    A word's marker is one such as "of", "and" or "will" that hangs from it.
    """
    markers = {head: t.form for t, head in reversed(guesses.items()) if t.upos in MARKER_TAGS}
    for p in arcs:
        head, word = p.first, p.second
        step = 1 if head.index > word.index else -1
        inside = [word.sentence[at] for at in range(word.index + step, -1 if head is ROOT else head.index, step)]
        span = {head, word, *inside}
        p.crossings = f"{p.side} {min(sum(guesses[t] not in span for t in inside), 2)}"
        p.sibling = next((t.upos for t in inside if guesses[t] is head), "none")
        above = guesses.get(head, ROOT)
        p.grandparent = "itself" if above is word else f"{above.upos} {above.index < head.index}"
        p.marker, p.head_marker = markers.get(word, ""), markers.get(head, "")


def tag(t: Token | None) -> str:
    return "none" if t is None else t.upos


def uas(gold: list[bool], predicted: list[bool], arcs: list[Pair]) -> float:
    """The unlabelled attachment score: the share of all the sentences' words that get their own head, and no other."""
    right = {p.second for p, is_gold in zip(arcs, gold, strict=True) if is_gold}
    wrong = {p.second for p, is_gold, is_chosen in zip(arcs, gold, predicted, strict=True) if is_gold != is_chosen}
    return len(right - wrong) / sum(map(len, {p.second.sentence for p in arcs}))
