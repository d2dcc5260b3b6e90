"""The statement `@Patterns(Tag, s, PATTERNS)`. It only notes its arguments, for `pattern_rules` or `pattern_chains`."""

from __future__ import annotations

from typing import Any

from lbj._errors import ConstraintError, brief
from lbj._inference.builtin_rules import Builtin
from lbj._inference.grounder import Grounder
from lbj._inference.invocables import RuleSet, Shaped
from lbj._inference.pattern_rules import IS_SPAN, MODULE, ONLY_IN_MATCHES
from lbj._inference.sequences import checked_tokens
from lbj._inference.tag_schemes import scheme_of
from lbj._packages.declaration import core_of
from lbj._plans.raw_text import matcher_for


def _note(grounder: Grounder, classifier: Any, sentence: Any, patterns: Any) -> None:
    if grounder.is_nested:
        raise ConstraintError(
            "Patterns cannot be part of another formula, or have a penalty. To let training weigh a pattern, "
            "use the feature Matches."
        )
    tokens, matcher = (
        checked_tokens("Patterns", classifier, sentence),
        matcher_for("Patterns", patterns, ConstraintError),
    )
    scorer, objective = core_of(classifier), grounder.objective
    labels = scorer.declared or (objective.usual_labels(scorer) if objective.obeys_patterns else None)
    if labels:
        scheme = scheme_of(scorer.name, labels.values, objective.is_iob1(scorer))
        for name in (each for each in matcher.patterns if each not in scheme.kinds):
            tags = brief(scheme.missing([name]))
            advice = "Give @Patterns a mapping that is defined at the top of the spec, with all its names."
            advice = f"Add {tags} to the values that it declares." if scorer.declared else advice
            raise ConstraintError(f"{scorer.name} has no tags for the pattern {name!r}. {advice}")
    for token in tokens:
        grounder.term(classifier, token)
    grounder.patterns.append((scorer, matcher, list(tokens)))


Patterns = Builtin(
    MODULE,
    RuleSet,
    "Patterns",
    _note,
    "`@Patterns(Tag, s, PATTERNS)`: each match of a regular expression is a span of its name.",
    statements=[IS_SPAN, ONLY_IN_MATCHES],
    shaped=Shaped(list, reach=1),
)
