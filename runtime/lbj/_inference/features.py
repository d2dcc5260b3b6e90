"""An assignment's features: the vector whose product with the weights is its score."""

from __future__ import annotations

from array import array
from collections import defaultdict

from lbj._classifiers.learned import LearnedCore
from lbj._features.sink import Sink
from lbj._inference.grounder import Grounder
from lbj._inference.invocables import VIOLATED
from lbj._inference.objective import scale_of
from lbj._joint.vectors import FIXED, Cell, Vector
from lbj._logic import evaluation
from lbj._packages import modes
from lbj._statements import LEARNED


def features_of(grounder: Grounder, values: array[int]) -> Vector:
    """The features of the parts that the values cover. Scores that no weight decides add up under FIXED."""
    cells: defaultdict[Cell, float] = defaultdict(float)
    tables = grounder.objective.tables()

    def add(name: str, labels: tuple[object, ...], sink: Sink, scale: float) -> None:
        sensed = tables[name].lexicon.items(sink) if name in tables else sink.items()
        for key, strength in (*sensed, (None, 1.0)):
            cells[name, labels, key] += scale * strength

    objective, formulas = grounder.objective, grounder.formulas
    names = {classifier: name for name, classifier in objective.weighted().items()}
    scales = {classifier: scale_of(objective.normalizer(classifier)) or 0.0 for classifier in names}
    unweighted = array("i", values)
    with modes.predicting():
        for variable in grounder.variables:
            classifier = variable.scorer
            if classifier not in names or not isinstance(classifier, LearnedCore):
                continue
            sink = objective.extractor_of(classifier).sensed(variable.item)
            for place in range(len(variable.labels) if variable.is_multi else 1):
                value = values[choice := variable.first_choice + place]
                if formulas.is_possible(choice, value):
                    unweighted[choice] = -1
                    if value or not variable.is_multi:
                        add(
                            names[classifier],
                            (variable.labels[place if variable.is_multi else value],),
                            sink,
                            scales[classifier],
                        )
        cells[FIXED] += formulas.score(unweighted)
        for factor, (template, arguments) in enumerate(zip(grounder.templates, grounder.arguments, strict=True)):
            indexes = tuple(values[choice] for choice in grounder.factors.scope(factor))
            if min(indexes) < 0:
                continue
            if template.owner is objective.owner:
                labels = tuple(each.values[index] for each, index in zip(template.labels, indexes, strict=True))
                add(template.name, labels, template.sensed(arguments), 1)
            else:
                cells[FIXED] += grounder.factors.potentials[factor].array.reshape([*map(len, template.labels)])[indexes]
    learned = {index: statement.key or "" for index, statement in grounder.keyed if statement.kind == LEARNED}
    featured = {index: (statement, item) for index, statement, item in grounder.featured}
    for index, miss in evaluation.misses(formulas, grounder.rules, values).items():
        if index in learned:
            cells[objective.penalty_name(learned[index]), (), None] -= miss
        elif index in featured:
            statement, item = featured[index]
            with modes.predicting():
                sink = objective.extractor_for(statement).sensed(item)
            add(objective.owner.featured[statement].name, VIOLATED.values, sink, -miss)
        else:
            cells[FIXED] -= miss * grounder.rules[index][1]
    return Vector(cells)
