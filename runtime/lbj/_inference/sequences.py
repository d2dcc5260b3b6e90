"""`Chain` and `BIO`: the factor and the rules that most taggers need."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from lbj._errors import ConstraintError, brief
from lbj._inference.builtin_rules import Builtin, check_classifier
from lbj._inference.invocables import FactorCore, RuleSet, Shaped
from lbj._inference.lookups import PLACEHOLDER
from lbj._metrics.tags import checked_meaning
from lbj._packages.declaration import core_of
from lbj._statements import FACTOR, Statement

_MODULE = "lbj.text"
_NEIGHBOURS = Statement(
    "Chain", _MODULE, 0, "a score for the tags of each token and the one before", ("t",), kind=FACTOR
)
_CONTINUES = Statement("BIO", _MODULE, 0, "a tag that continues a span follows one that leaves it open", ("t", "tag"))
_IS_CLOSED = Statement(
    "BIO", _MODULE, 0, "a tag that leaves a span open comes before one that continues it", ("t", "tag")
)
_SEPARATES = Statement("BIO", _MODULE, 0, "in IOB1, a tag that begins a span follows a span of its kind", ("t", "tag"))


class _Rule(NamedTuple):
    statement: Statement
    tag: Any
    # The tags that its neighbour may have, and which neighbour that is.
    neighbours: tuple[Any, ...]
    step: int


@functools.lru_cache(maxsize=64)
def _rules_for(name: str, labels: tuple[Any, ...], is_iob1: bool) -> list[_Rule]:
    meanings = {tag: checked_meaning(tag, f"BIO({name}, ...)") for tag in labels}
    inside = {tag: each for tag, each in meanings.items() if each.kind is not None}
    if is_iob1:
        return [
            _Rule(_SEPARATES, tag, tuple(other for other, each in inside.items() if each.kind == kind), -1)
            for tag, (kind, begins, _) in inside.items()
            if begins
        ]
    if inside and not any(each.begins for each in inside.values()):
        raise ConstraintError(f"BIO needs tags that begin spans, but {name} has only {brief(list(labels))}.")
    marks_ends, rules = any(each.ends for each in inside.values()), []
    for tag, (kind, begins, ends) in inside.items():
        alike = {other: each for other, each in inside.items() if each.kind == kind}
        if not begins:
            rules.append(_Rule(_CONTINUES, tag, tuple(other for other, each in alike.items() if not each.ends), -1))
        if marks_ends and not ends:
            rules.append(_Rule(_IS_CLOSED, tag, tuple(other for other, each in alike.items() if not each.begins), 1))
    return rules


def checked_tokens(name: str, classifier: Any, sentence: Any) -> Sequence[Any]:
    check_classifier(name, classifier)
    if isinstance(sentence, str) or not isinstance(sentence, Iterable):
        raise ConstraintError(f"{name} takes a sentence or a list of tokens second, not {brief(sentence)}.")
    return list(sentence)


def _chain(grounder: Any, classifier: Any, sentence: Any) -> None:
    tokens, add = checked_tokens("Chain", classifier, sentence), grounder.factor
    for token in tokens[:1]:
        grounder.out(classifier, token)
    grounder.note_listing(tokens)
    for before, token in itertools.pairwise(tokens):
        add(Chain, (token,), classifier, before, classifier, token)


def _well_formed(grounder: Any, classifier: Any, sentence: Any) -> None:
    tokens, require, implies = checked_tokens("BIO", classifier, sentence), grounder.require, grounder.rule
    label_sets = {id(labels): labels for token in tokens for labels in [grounder.term(classifier, token).labels]}
    # While tokens wait for a batch they have no labels, and the head will be grounded again.
    label_sets.pop(id(PLACEHOLDER[0].values), None)
    tags = tuple(dict.fromkeys(itertools.chain(*label_sets.values())))
    for rule in _rules_for(classifier.name, tags, grounder.objective.is_iob1(core_of(classifier))):
        own = grounder.each_says(classifier, tokens, lambda: rule.tag)  # noqa: B023 (it is called at once)
        others = grounder.each_says(classifier, tokens, lambda: rule.neighbours)  # noqa: B023
        beside = [False, *others] if rule.step < 0 else [*others[1:], False]
        for token, has_tag, fits in zip(tokens, own, beside, strict=False):
            require(rule.statement, implies(has_tag, fits), token, rule.tag)


class _SpanRules(RuleSet):
    marks_spans = True


_SHAPED = Shaped(list, reach=1)

Chain = Builtin(
    _MODULE,
    FactorCore,
    "Chain",
    _chain,
    "`@Chain(Tag, s)`: a factor between the tags of neighbours, with every token a variable.",
    statements=[_NEIGHBOURS],
    shaped=_SHAPED,
    arity=2,
    is_generic=True,
)
BIO = Builtin(
    _MODULE,
    _SpanRules,
    "BIO",
    _well_formed,
    "`@BIO(Tag, s)`: well-formed tags, in the scheme of the gold tags: BIO, IOB1, BIOES, BILOU or BMES.",
    statements=[_CONTINUES, _IS_CLOSED, _SEPARATES],
    shaped=_SHAPED,
)
