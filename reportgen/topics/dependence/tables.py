"""How the features hang together, and whether one of them gives the target away."""

from reportgen.record.tables import Row


class Pair(Row):
    feature: str
    other: str


class Association(Pair, table="associations"):
    """Strongest first: all pairs of the features in `association_order`, and the strongest of the rest."""

    measure: str  # spearman, which alone has a sign, cramers_v or correlation_ratio
    association: float
    rows: int
    p_value: float


class AssociationOrder(Row, table="association_order"):
    """The features that are worth drawing as a matrix, with related ones side by side."""

    feature: str


class ClusterMember(Row, table="clusters"):
    """Features joined by strong associations or identities, largest cluster first."""

    cluster: int
    feature: str


class Identity(Row, table="identities"):
    """A row for each term of feature = constant + Σ coefficient × other."""

    identity: int
    feature: str
    other: str
    coefficient: float
    constant: float
    rows: int


class Ordering(Pair, table="orderings"):
    """In every row, feature ≥ other + margin."""

    margin: float
    broken: float  # The share of rows that would break it if the two were independent.
    rows: int


class Leak(Row, table="leaks", rounded=True):
    """The features that explain most of the target, and every identifier.

    For a feature that only echoes earlier targets, `determination` is its share of what those leave unexplained.
    """

    feature: str
    determination: float  # The share of the target's variation that it explains alone; undefined on too few rows.
    identifier: bool


class Giveaway(Row, table="giveaways", rounded=True):
    """Features, or pairs, that show a sign of a leak which a quick refit bears out."""

    feature: str
    other: str | None  # The second of a pair.
    sign: str  # fit, missing, isolates, step, completes or dominant
    operation: str | None  # How a pair is combined: −, ÷, +, × or with.
    level: str | None  # The class that is given away, where it is one of several.
    share: float  # Of the variation, of the isolated class or tail, or for the last two signs of what the others leave.


class Refit(Row, table="refits", rounded=True):
    """Each model's headline metric beside that of a quick additive refit."""

    model: str
    without: (
        str  # The features left out: leaks; dominant, for those and the dominant ones; or none, for a flawless model.
    )
    value: float
    refit: float
    cost: float  # The share of the refit's loss that the model does not have.
