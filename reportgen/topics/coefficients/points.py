"""A scorecard's bins and points, and what each row that was asked for loses by them."""

from collections.abc import Mapping

import numpy as np

from reportgen.arrays import Floats
from reportgen.formatting import listing
from reportgen.record.tables import Row, TableBuilder
from reportgen.stats.disclosure import publishable_cells
from reportgen.subject.equation import Scorecard
from reportgen.subject.subject import Feature, Model, Subject
from reportgen.topics.coefficients.tables import BinPoints, LostPoints

MOST_NAMED = 12


def add_scorecard(out: Mapping[type[Row], TableBuilder], subject: Subject, model: Model, card: Scorecard) -> list[str]:
    """Returns a sentence on which way the points count, where they are not the prediction itself."""
    overview, cases = subject.overview, list(subject.cases)
    bins, own_bins = np.split(card.bins_of(np.concatenate([overview.rows, subject.test.rows[cases]])), [len(overview)])
    scores = sum(each.points[bins[:, at]] for at, each in enumerate(card.characteristics))
    info, rises = subject.task.info, _rises(subject, model, np.asarray(scores))
    # 1 where more points are better for a person. Unless a class is `favourable`, the positive one is the worse.
    sign = 1 if not info.has_classes or rises == (subject.favourable == 1) else -1
    if card.base:
        out[BinPoints].add(model=model.label, feature=None, bin="base points", points=card.base, share=1.0)
    for at, (name, texts, points) in enumerate(card.characteristics):
        if (feature := subject.features[column := subject.column(name)]).is_secret:
            continue
        index = bins[:, at]
        names = [text or _levels(feature, overview.rows[index == each, column]) for each, text in enumerate(texts)]
        shares = np.bincount(index, overview.weights, len(points)) / overview.weights.sum()
        shown = np.where(
            publishable_cells(index, len(points), overview.ids, overview.weights) | (shares == 0), shares, np.nan
        )
        out[BinPoints].add(model=model.label, feature=name, bin=names, points=points, share=shown)
        # A bin that nobody is in, such as that of missing values, is no standard to hold a case to.
        best = (sign * points)[shares > 0].max()
        for case, own in zip(subject.test.positions[cases], own_bins[:, at], strict=True):
            lost = max(best - sign * points[own], 0.0)
            out[LostPoints].add(model=model.label, case=case, feature=name, bin=names[own], lost=lost)
    if info.positive is None:
        return []
    return [
        f"In {model.label}, more points make {info.class_name(info.positive)} {'more' if rises else 'less'} likely."
    ]


def _levels(feature: Feature, values: Floats) -> str:
    names = dict.fromkeys(str(feature.level(value)) for value in np.unique(values))
    return listing(sorted(names, key=feature.unnamed.__eq__), MOST_NAMED) or feature.unnamed


def _rises(subject: Subject, model: Model, scores: Floats) -> bool:
    """Whether the prediction rises with the points."""
    predictions = model.info.sign * subject.test.own_predictions[model.label][subject.overview.indices, 0]
    return bool((scores - scores.mean()) @ predictions > 0)
