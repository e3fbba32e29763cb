"""Which columns the report says nothing about: those that no model reads, or with scores alone could name people."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd
from msgspec import structs

from reportgen.assembly.dataset import Dataset
from reportgen.assembly.features import Features, rearranged
from reportgen.assembly.selections import feature_lists
from reportgen.data.identifiers import could_name_people
from reportgen.formatting import listing
from reportgen.models.probing.probes import Probe
from reportgen.models.probing.unread import handed_on, unread_columns
from reportgen.subject.subject import Model, stream


@dataclass(frozen=True, eq=False)
class Withheld:
    """The columns in a new order, in which those that the report may describe come first."""

    features: Features
    probes: list[Probe]
    shown: int
    notes: tuple[str, ...]

    def narrowed(self, model: Model) -> Model:
        """The model as reading only what is shown. Its engine still hands it every column."""
        hidden = {column.feature.name for column in self.features.columns[self.shown :]}
        read = tuple(name for name in model.info.features if name not in hidden)
        info = structs.replace(model.info, features=read)
        return replace(model, info=info, columns=tuple(column for column in model.columns if column < self.shown))


def withhold(probes: Sequence[Probe], features: Features, dataset: Dataset) -> Withheld:
    names = [column.feature.name for column in features.columns]
    requested = dataset.requested_columns().union(*(listed for _, listed in feature_lists(dataset.settings)))
    free = {at for at, each in enumerate(features.columns) if requested.isdisjoint(each.feature.names)}
    hidden = _unread(probes, free, features, dataset) if probes else _personal(free, features, dataset)
    notes = []
    if hidden and not probes:
        left_out = listing([names[place] for place in sorted(hidden)], 12)
        notes.append(f"Columns that could name people are left out: {left_out}. To show one, name it in --features.")
    order = sorted(range(len(names)), key=lambda place: place in hidden)
    if order != sorted(order):
        probes, features = rearranged(probes, [features.columns[place] for place in order], features.grids, {})
    shown = len(names) - len(hidden)
    if identifiers := [each.feature.name for each in features.columns[:shown] if each.feature.identifier]:
        notes.append(f"The values of identifiers are not shown: {listing(identifiers, 12)}.")
    if texts := [each.feature.name for each in features.columns[:shown] if each.feature.kind == "text"]:
        notes.append(f"Free text is not shown, and has no profile and no levels to drift: {listing(texts, 12)}.")
    return Withheld(features, list(probes), shown, tuple(notes))


def _personal(places: set[int], features: Features, dataset: Dataset) -> set[int]:
    target = pd.factorize(dataset.test.cells(dataset.target))[0].astype(float)
    columns = list(features.rows[0].T)
    # The target counts twice, as no recoding of a feature settles it.
    others = ((place, [*columns[:place], *columns[place + 1 :], target, target]) for place in places)
    return {place for place, rest in others if could_name_people(features.columns[place], rest)}


def _unread(probes: Sequence[Probe], places: set[int], features: Features, dataset: Dataset) -> set[int]:
    """A model that says what a column must hold reads it. Of any other column, only trying tells."""
    for probe in probes:
        specs = zip(probe.encoder.columns, probe.binding.specs.values(), strict=True)
        places = places - {place for place, spec in specs if spec.kind != "any"}
    for probe in probes:
        places = places and places - handed_on(probe, places, stream(dataset.settings.seed, "handed on"))
    for probe in probes:
        given = places.intersection(probe.encoder.columns)
        # Noise in the answers could hide a weak feature, so only the columns that could name people are then tried.
        suspects = _personal(given, features, dataset) if probe.instability else given
        places = (places - given) | unread_columns(probe, suspects, stream(dataset.settings.seed, "unread"))
    return places
