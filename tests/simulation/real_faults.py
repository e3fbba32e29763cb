"""Faults that pipelines and analysts make, planted in a fitted study. Their sizes and columns are drawn at random.

Each gives the faulty study and the features to blame, or raises NoBearing.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from tests.simulation.real_tables import split_at_random

RELIED_ON = 0.1
"""The share of the boosted model's gain from which a feature is worth breaking."""


class NoBearing(Exception):
    """The table lacks what the fault needs."""


@dataclass(frozen=True)
class Fault:
    name: str
    code: str
    """Of the check that should name the cause."""
    plant: Callable

    def planted_in(self, study, seed):
        return self.plant(study, np.random.default_rng([seed, zlib.crc32(f"{study.table.name}{self.name}".encode())]))

    def is_named_by(self, finding, culprits):
        return finding.code == self.code and (not culprits or not set(culprits).isdisjoint(finding.features))


def _measurements(study):
    numbers = study.train[study.features].select_dtypes("number")
    return numbers.columns[numbers.nunique() > 10]


def _pick(study, names, rng):
    """One that the boosted model relies on, or else the one that it uses most."""
    if not len(names):
        raise NoBearing
    gains = pd.Series(study.models["boosted"].booster_.feature_importance("gain"), study.features)
    shares = gains[names] / gains.sum()
    return str(rng.choice(shares.index[shares >= min(RELIED_ON, shares.max())]))


def _whole(study):
    return pd.concat([study.train, study.test], ignore_index=True)


def _signal(study):
    """The outcome of all rows in standard deviations; of classes, whether it is the rarest."""
    outcome = _whole(study)["outcome"]
    values = (outcome == outcome.value_counts().idxmin() if study.has_classes else outcome).to_numpy(float)
    return (values - values.mean()) / values.std()


def _events(study):
    """The rarest class, or about the highest quarter."""
    signal = _signal(study)
    return signal > (0 if study.has_classes else np.quantile(signal, 0.75))


def _extended(study, **columns):
    whole, cut = _whole(study).assign(**columns), len(study.train)
    return replace(study, train=whole[:cut], test=whole[cut:].reset_index(drop=True))


# Broken inputs


def _recoded(change, shares=(1, 1)):
    def plant(study, rng):
        name = _pick(study, _measurements(study), rng)
        values = study.test[name]
        is_hit = rng.random(len(values)) < rng.uniform(*shares)
        return replace(study, test=study.test.assign(**{name: values.mask(is_hit, change(values, rng))})), [name]

    return plant


def _swapped(study, rng):
    """With the measurement most like it in size, which is the hardest to notice."""
    name = _pick(study, _measurements(study), rng)
    sizes = np.arcsinh(study.train[_measurements(study)].median())
    if len(sizes) < 2:
        raise NoBearing
    other = (sizes.drop(name) - sizes[name]).abs().idxmin()
    return replace(study, test=study.test.rename(columns={name: other, other: name})[study.test.columns]), [name, other]


def _relabelled(new_label):
    def plant(study, rng):
        name = _pick(study, study.train[study.features].select_dtypes("category").columns, rng)
        level, other = rng.permutation(study.train[name].value_counts().index[:2])
        labels = study.test[name].astype(object).replace(level, new_label(level, other))
        return replace(study, test=study.test.assign(**{name: labels.astype("category")})), [name]

    return plant


# Leaks


def _leak(columns_of):
    def plant(study, rng):
        columns = columns_of(study, rng, len(study.train) + len(study.test))
        return _extended(study, **columns).fit(), list(columns)

    return plant


def _blank_after_event(study, rng, size):
    is_blank = rng.random(size) < np.where(_events(study), rng.uniform(0.8, 1), rng.uniform(0, 0.04))
    return {"last_review": np.where(is_blank, np.nan, rng.gamma(3, size=size))}


def _large_after_event(study, rng, size):
    is_large = _events(study) & (rng.random(size) < rng.uniform(0.65, 0.95))
    return {"days_open": rng.uniform(0, 30, size) + 30 * is_large}


def _noisy_copy(study, rng, size):
    return {"assessment": 50 + 10 * (_signal(study) + rng.normal(0, rng.uniform(0.03, 0.2), size))}


def _difference_of_two(study, rng, size):
    opening = rng.normal(20, rng.uniform(2, 5), size)
    return {"opening": opening, "closing": opening + _signal(study) + rng.normal(0, rng.uniform(0.03, 0.15), size)}


# Rows that should not be there


def _oversampled(alter):
    """New rows are made from the rarest class, or from any row, and only then is the table split."""

    def plant(study, rng):
        whole = _whole(study).drop(columns="when", errors="ignore")
        donors = whole[_events(study)] if study.has_classes else whole
        drawn = rng.integers(len(donors), size=int(len(whole) * rng.uniform(0.3, 0.7)))
        added, names = donors.iloc[drawn].reset_index(drop=True), _measurements(study)
        if alter:
            if not len(names):
                raise NoBearing
            added[names] += alter(donors[names], drawn, rng)
        rows = pd.concat([whole, added], ignore_index=True)
        return split_at_random(study.table, rows, int(rng.integers(1000))).fit(), []

    return plant


def _jitter(donors, drawn, rng):
    return rng.normal(size=(len(drawn), donors.shape[1])) * donors.std().to_numpy() * rng.uniform(0.003, 0.02)


def _towards_a_neighbour(donors, drawn, rng):
    """The step of SMOTE (Chawla et al. 2002): part of the way to one of the five nearest."""
    values = donors.fillna(donors.median()).to_numpy()
    nearest = NearestNeighbors(n_neighbors=5).fit(values / values.std(axis=0)).kneighbors(return_distance=False)
    partners = nearest[drawn, rng.integers(5, size=len(drawn))]
    return (values[partners] - values[drawn]) * rng.random((len(drawn), 1))


def _fitted_on_all_rows(study, rng):
    return study.fit(_whole(study)), []


def _stale(study, rng):
    """A measurement has moved in both tables since the models were fitted."""
    name = _pick(study, _measurements(study), rng)
    values = _whole(study)[name]
    return _extended(study, **{name: values + values.std() * rng.uniform(0.5, 1.2)}), []


def _undersampled(study, rng):
    sizes = study.train["outcome"].value_counts()
    if not study.has_classes or sizes.max() < 1.6 * sizes.min():
        raise NoBearing
    kept = study.train.sample(frac=1, random_state=rng).groupby("outcome").head(sizes.min())
    return replace(study, train=kept).fit(), []


# The world


def _proxy(study, rng):
    """The group bears on the outcome and is no feature, but a feature gives it away."""
    signal = _signal(study)
    is_member = signal + rng.normal(0, rng.uniform(1.8, 2.6), len(signal)) > rng.uniform(0, 1)
    index = is_member + rng.normal(0, rng.uniform(0.15, 0.35), len(signal))
    study = _extended(study, community=np.where(is_member, "minority", "majority"), area_index=index)
    return replace(study, options=study.options | {"groups": ["community"]}).fit(), ["area_index"]


def _decayed(study, rng):
    """Late in the test period, many outcomes no longer follow the features."""
    if "time" not in study.options:
        days = np.linspace(0, 1000, len(study.train) + len(study.test), dtype=int)
        study = _extended(study, when=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"))
    elif study.test["when"].nunique() < 4:
        raise NoBearing
    outcome = study.test["outcome"].copy()
    late = outcome.index[int(len(outcome) * rng.uniform(0.6, 0.8)) :]
    hit = late[rng.random(len(late)) < rng.uniform(0.5, 0.9)]
    outcome[hit] = rng.permutation(outcome[hit])
    return replace(study, test=study.test.assign(outcome=outcome), options={"time": "when"}), []


_BROKEN = {
    "other units": _recoded(lambda x, rng: x * rng.choice([0.001, 0.3048, 0.4536, 1.609, 2.54, 12])),
    "10 to 30% more": _recoded(lambda x, rng: x * rng.uniform(1.1, 1.3)),
    "other units in a few rows": _recoded(lambda x, rng: x * rng.choice([100, 1000]), (0.02, 0.08)),
    "shifted": _recoded(lambda x, rng: x + x.std() * rng.uniform(0.7, 2) * rng.choice([-1, 1])),
    "Fahrenheit": _recoded(lambda x, rng: 1.8 * x + 32),
    "negated": _recoded(lambda x, rng: -x),
    "swapped with another": _swapped,
    "all missing": _recoded(lambda x, rng: np.nan),
    "partly missing": _recoded(lambda x, rng: np.nan, (0.15, 0.5)),
    "all zero": _recoded(lambda x, rng: 0),
    "partly zero": _recoded(lambda x, rng: 0, (0.07, 0.25)),
    "sentinel": _recoded(lambda x, rng: rng.choice([-99, -999, -9999, 999_999]), (0.02, 0.08)),
    "level renamed": _relabelled(lambda level, other: f"{level} (new)"),
    "levels merged": _relabelled(lambda level, other: other),
}
FAULTS = (
    *(Fault(name, "broken-input", plant) for name, plant in _BROKEN.items()),
    Fault("leak by a missing value", "target-leak", _leak(_blank_after_event)),
    Fault("leak by a threshold", "target-leak", _leak(_large_after_event)),
    Fault("leak by a noisy copy", "target-leak", _leak(_noisy_copy)),
    Fault("leak by a difference", "target-leak", _leak(_difference_of_two)),
    Fault("copied, then split", "train-test-overlap", _oversampled(None)),
    Fault("jittered, then split", "train-test-overlap", _oversampled(_jitter)),
    Fault("interpolated, then split", "train-test-overlap", _oversampled(_towards_a_neighbour)),
    Fault("fitted on the test too", "other-training-rows", _fitted_on_all_rows),
    Fault("stale model", "other-training-rows", _stale),
    Fault("classes balanced in training", "prior-shift", _undersampled),
    Fault("proxy of a group", "proxy", _proxy),
    Fault("decay", "decay", _decayed),
)


def warnings_of(report):
    return [finding for finding in report.findings if finding.severity != "note"]


def planted(study, fault, seed):
    """What the audit of both models says of the fault."""
    faulty, culprits = fault.planted_in(study, seed)
    report = faulty.audit()
    raised = warnings_of(report)
    names_it = partial(fault.is_named_by, culprits=culprits)
    return {
        "fault": fault.name,
        "planted": True,
        "mentioned": any(map(names_it, report.findings)),
        "named": any(map(names_it, raised)),
        "first": any(map(names_it, raised[:1])),
        "story": f"{study.table.name}, {fault.name} {culprits}: {raised[0].headline if raised else 'no warning'}",
    }
