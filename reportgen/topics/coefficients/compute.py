"""Each model that its library can state is printed, once the statement has reproduced its predictions."""

import warnings

import numpy as np

from reportgen.errors import Irrelevant
from reportgen.record.tables import Frames, Note, TableBuilder, Tables, declared_in
from reportgen.subject.equation import Equation
from reportgen.subject.subject import Subject
from reportgen.topics.analysis import notes
from reportgen.topics.coefficients import tables
from reportgen.topics.coefficients.points import add_scorecard
from reportgen.topics.coefficients.terms import Unprintable, add_equation


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    out = {row: TableBuilder(row, subject.task.labels) for row in declared_in(tables)}
    remarks = []
    for model in subject.models:
        try:
            with warnings.catch_warnings(action="ignore"):  # They would be about rows that are not the user's.
                if isinstance(stated := model.equation(), Equation):
                    add_equation(out, subject, model, stated, rng)
                elif stated:
                    remarks += add_scorecard(out, subject, model, stated)
        except Exception as error:  # Readers rest on private attributes, and a step may refuse a row.
            reason = error if isinstance(error, Unprintable) else f"it could not be read ({type(error).__name__})"
            remarks.append(f"{model.label} is not printed, since {reason}.")
    frames = {row: table.frame() for row, table in out.items()}
    if not any(map(len, frames.values())):
        raise Irrelevant(" ".join(remarks) or "Needs a linear model or a scorecard.")
    return frames | {Note: notes("coefficients", remarks)}
