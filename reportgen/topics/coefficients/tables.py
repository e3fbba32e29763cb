"""For linear models and scorecards."""

from reportgen.record.tables import ByOutput, Row


class LinearModel(Row, table="linear_models"):
    """Each model whose coefficients reproduce its predictions."""

    model: str
    link: str  # identity, log, logit, inverse, softmax, or other.
    converged: str | None  # yes or no, where the library tells.
    terms: int  # Besides the intercept.
    withheld: int  # The terms of rare levels, identifiers and free text, and those that never vary.


class Coefficient(Row, table="coefficients"):
    """The terms, with any scaler undone. The `error` and the interval are the library's own, where it has them."""

    model: str
    term: str  # "(intercept)", a feature, or the library's name for anything else.
    feature: str | None  # Where the term is that feature itself, or the flag of one of its levels.
    level: str | None
    coefficient: float  # On the scale of the link, for one unit of the feature.
    error: float
    low: float
    high: float
    spread: float  # The standard deviation of the term in the test rows.
    step: float  # A round change of about that size, for which the page gives the numbers; 1 for a level.
    is_alone: bool  # It has a `feature`, which no product, curve or transform reads.
    label: ByOutput = None


class BinPoints(Row, table="points"):
    """A scorecard's bins. Its base points have no `feature`."""

    model: str
    feature: str | None
    bin: str
    points: float
    share: float  # Of the test rows; missing where too few people are in the bin.


class LostPoints(Row, table="lost_points"):
    """For each row asked for, how far each characteristic's points lie from those of its most favourable bin."""

    model: str
    case: int
    feature: str
    bin: str
    lost: float
