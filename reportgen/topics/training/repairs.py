"""What other predictions would save."""

from reportgen.arrays import Floats
from reportgen.stats.resampling import Interval
from reportgen.subject.subject import Model, Sample, Subject
from reportgen.topics.costs import saving


def repredicted(subject: Subject, model: Model, sample: Sample, predictions: Floats) -> Interval:
    """The share of the loss on a sample of test rows that goes with these predictions in place of the model's."""
    own = subject.test.predictions[model.label][sample.indices]
    sides = ((model.scored(sample.target, each, sample.weights), sample.indices) for each in (own, predictions))
    return saving(subject.task, subject.resampler, *sides).cost
