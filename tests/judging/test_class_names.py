"""What the classes are called, and so their order and which is positive, changes no finding's severity."""

import numpy as np
import pytest

from tests.simulation.defects import DEFECTS, complete
from tests.simulation.problems import Problem

# A declared direction is that of the last class, a file holds its own classes, and random answers never repeat.
FIXED_BY_ORDER = ("not-monotone", "version-mismatch", "unstable-predictions")


def severities(problem, analyses):
    return {(each.code, each.severity) for each in complete(problem.audit(only=analyses, effort="quick")).findings}


def reverse_classes(problem):
    last = problem.train["y"].max()
    for rows in problem.train, problem.test:
        rows["y"] = last - rows["y"]

    def reversed_answers(model):
        if hasattr(model, "classes_"):
            model.classes_ = last - model.classes_
            return model
        return lambda rows: 1 - answers if (answers := np.asarray(model(rows))).ndim == 1 else answers[:, ::-1]

    problem.models = {label: reversed_answers(model) for label, model in problem.models.items()}


@pytest.mark.parametrize(
    ("defect", "task"),
    [
        pytest.param(each, task, id=f"{each.plant.__name__}-{task}")
        for each in DEFECTS
        for task in each.tasks
        if task != "regression" and each.code not in FIXED_BY_ORDER
    ],
)
def test_reversed_classes_change_no_severity(defect, task):
    problem = Problem(7, task, 500)
    defect.plant(problem)
    before = severities(problem, defect.analyses)
    reverse_classes(problem)
    assert severities(problem, defect.analyses) == before
