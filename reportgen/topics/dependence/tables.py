"""The tables of the topic dependence."""

from reportgen.record.tables import Row


class Association(Row, table="associations"):
    feature: str
    other: str
    measure: str
    association: float
    rows: int
    p_value: float


class AssociationOrder(Row, table="association_order"):
    feature: str


class ClusterMember(Row, table="clusters"):
    cluster: int
    feature: str


class Identity(Row, table="identities"):
    identity: int
    feature: str
    other: str
    coefficient: float
    constant: float
    rows: int


class Ordering(Row, table="orderings"):
    feature: str
    other: str
    margin: float
    broken: float
    rows: int


class Leak(Row, table="leaks", rounded=True):
    feature: str
    determination: float
    identifier: bool
