"""Two classes with costs and a metric of the user's, and how often the back-test marks a band."""

import numpy as np
import pandas as pd
from scipy import special

import reportgen
from reportgen.settings import Costs
from reportgen.tasks.base import Scored
from reportgen.tasks.binary import Binary
from reportgen.tasks.own import with_own_metrics
from tests.simulation.populations import Population, persistent


def matthews(observed, decided):
    """As scikit-learn's, which is too slow to call a million times."""
    (tn, fp), (fn, tp) = np.bincount(2 * observed + decided, minlength=4).reshape(2, 2) / len(observed)
    return (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))


COSTED = with_own_metrics(
    Binary("y", ("no", "yes"), costs=Costs(false_positive=1, false_negative=5)),
    {"own": matthews},
    {"any": Scored(np.arange(2.0), np.array([[0.1], [0.9]]), np.ones(2))},
)
METRICS = ["gini", "ks", "average_precision", "specificity", "cost", "own"]
TWO_CLASSES = (
    Population("1,000 rows, half positive", COSTED, cutoff=0.5),
    Population("1,000 rows, 13% positive", COSTED, intercept=-2.6, cutoff=0.2),
    Population("2,000 rows, 3% positive", COSTED, intercept=-4.5, rows=2000, cutoff=0.1),
    Population("200 rows, a third positive", COSTED, intercept=-1, rows=200, cutoff=0.3),
    Population("1,000 rows, weights and 4 rows an id", COSTED, is_weighted=True, rows_per_id=4, cutoff=0.5),
)
BACK_TESTS = {
    "1,000 rows": {},
    "5,000 rows, 0.5% positive": {"rows": 5000, "intercept": -6},
    "1,000 rows, lognormal weights": {"role": "weight"},
    "1,000 rows, 5 alike rows an id": {"role": "id"},
    "2,000 rows in time, at 0.9": {"rows": 2000, "role": "time"},
    "10,000 rows, probabilities 20% too low": {"rows": 10_000, "factor": 0.8},
}


def is_marked(seed, rows=1000, intercept=-1.7, role=None, factor=1):
    """Whether any decile fails the back-test, for the true probabilities times `factor`."""
    rng, order = np.random.default_rng(seed), np.arange(rows)
    ids = order // 5 if role == "id" else order
    signal, noise = (persistent(rows, 0.9 if role == "time" else 0, rng)[ids] for _ in range(2))
    truth = special.expit(intercept + 1.2 * signal)
    table = pd.DataFrame({"y": special.ndtr(noise) < truth, "p": factor * truth})
    roles = {"weight": rng.lognormal(size=rows), "id": ids, "time": order}
    options = {role: "role"} if role else {}
    table = table.assign(role=roles[role]) if role else table
    report = reportgen.audit(None, table, "y", predictions="p", only=["gains"], jobs=1, **options)
    return report.tables["gains"]["fault"].notna().any()
