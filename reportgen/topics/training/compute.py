"""What each model's memory and its residuals show of its training."""

import numpy as np

from reportgen.record.tables import Frames, Tables, frame_of
from reportgen.subject.subject import Subject
from reportgen.topics.training.priors import priors
from reportgen.topics.training.tables import Prior, Trace
from reportgen.topics.training.traces import traces


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    models = subject.models if subject.apparent is None else ()
    return {
        Trace: frame_of(Trace, (row for model in models for row in traces(subject, model, rng))),
        **({Prior: frame_of(Prior, priors(subject, rng))} if subject.task.info.has_classes else {}),
    }
