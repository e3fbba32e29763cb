"""Every choice that can change what a report says. The record keeps them all."""

import datetime
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, inspect

from reportgen.errors import InputError, suggest
from reportgen.policy import Acceptance, Limits, Require, Section

Cell = bool | int | float | str
"""A class label or a feature's value, as the user spells it."""

Finite = Annotated[float, Meta(ge=-1e300, le=1e300)]

MOST_FLOWS = 1500


@dataclass(frozen=True)
class Sizes:
    """How many rows, rounds and grid values the sampled analyses use."""

    importance_rounds: int
    importance_rows: int
    profile_rows: int
    grid_values: int
    ale_rows: int
    interaction_rows: int
    surface_values: int
    shapley_rows: int
    background_rows: int
    break_down_rows: int


EFFORTS = {
    "quick": Sizes(3, 500, 150, 20, 400, 80, 10, 60, 32, 300),
    "standard": Sizes(10, 1000, 500, 50, 1000, 200, 20, 200, 64, 1000),
    "thorough": Sizes(30, 5000, 2000, 50, 5000, 500, 20, 600, 128, 5000),
}


class About(Section, frozen=True, kw_only=True):
    """The author's own words, and how the document is dressed."""

    title: str | None = None
    model_version: str | None = None
    owner: str | None = None
    purpose: str | None = None
    known_limits: str | None = None
    extra: dict[str, Cell] = {}
    """Free facts, such as a commit."""
    conclusion: str | None = None
    conditions: str | tuple[str, ...] = ()
    """The reviewer's own words, as is the conclusion. Neither changes the decision."""
    sign_off: tuple[str, ...] = ()
    logo: str | None = None
    """The path of an image. In a record it is the image itself, as a data: URL."""
    accent: Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}\Z")] | None = None
    paper: Literal["A4", "Letter"] = "A4"


class Alluvial(Section, frozen=True, kw_only=True):
    """The alluvial plot: which features at how many values, and how predictions are cut into colours."""

    features: Annotated[int, Meta(ge=1, le=10)] | tuple[str, ...] = 4
    values: Annotated[int, Meta(ge=2, le=12)] = 5
    bins: Annotated[int, Meta(ge=2, le=9)] = 5
    cuts: Annotated[tuple[float, ...], Meta(max_length=8)] = ()
    labels: tuple[str, ...] = ()
    average: bool = False
    """Average over real rows, in place of holding the other features at their medians."""

    def __post_init__(self) -> None:
        features = self.features if isinstance(self.features, int) else len(self.features)
        if self.values**features > MOST_FLOWS:
            raise ValueError(
                f"{features} features at {self.values} values make {self.values**features:,} flows, "
                f"and the most is {MOST_FLOWS:,}. Ask for fewer features or values"
            )
        if list(self.cuts) != sorted(set(self.cuts)):
            raise ValueError("cuts must rise from left to right")
        bins = len(self.cuts) + 1 if self.cuts else self.bins
        if self.labels and len(self.labels) != bins:
            raise ValueError(f"there are {len(self.labels)} labels for {bins} bins. Give one for each bin")


class Costs(Section, frozen=True, kw_only=True):
    """What each kind of wrong decision between two classes costs."""

    false_positive: Annotated[float, Meta(gt=0, le=1e100)]
    false_negative: Annotated[float, Meta(gt=0, le=1e100)]

    @property
    def break_even(self) -> float:
        """The probability from which flagging a row costs less than passing it."""
        return self.false_positive / (self.false_positive + self.false_negative)


class Settings(Section, frozen=True, kw_only=True):
    """The keys of audit.toml and the keywords of `reportgen.audit`, apart from files and machines."""

    # The columns and their roles
    target: str | None = None
    target_transform: Literal["log10", "log", "log1p"] | None = None
    task: str | None = None
    objective: str | None = None
    exposure: str | None = None
    offset: tuple[str, ...] = ()
    positive: Cell | None = None
    favourable: Cell | None = None
    lower_is_positive: tuple[str, ...] = ()
    higher_is_positive: tuple[str, ...] = ()
    cutoff: Finite | dict[str, Finite] | None = None
    features: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    weight: str | None = None
    id: str | None = None
    time: str | None = None
    groups: tuple[str, ...] = ()

    # How to read a file that can be read in two ways
    decimal: Literal[".", ","] | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    sheet: str | None = None
    encoding: str | None = None
    percent: Literal["fraction", "points"] | None = None

    # What to compute
    cv: Annotated[int, Meta(ge=2, le=1000)] | str | None = None
    """The number of folds. In a record it may be the name of the user's splitter."""
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    effort: Literal["quick", "standard", "thorough"] = "standard"
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    cases: tuple[int | str, ...] = ()
    loss: str | None = None
    feature_groups: dict[str, tuple[str, ...]] = {}
    profile_features: tuple[str, ...] = ()
    profile_classes: tuple[Cell, ...] = ()
    """In a record, as the task names them."""
    grids: dict[str, Annotated[tuple[Cell | None, ...], Meta(min_length=1, max_length=1000)]] = {}
    ale_intervals: Annotated[int, Meta(ge=1, le=200)] = 20
    pairs: Annotated[tuple[tuple[str, str], ...], Meta(max_length=12)] = ()
    background: Annotated[int, Meta(ge=1, le=10_000)] | None = None
    monotone: dict[str, Literal["increasing", "decreasing"] | Literal[1, -1]] = {}
    alluvial: Alluvial = Alluvial()
    costs: Costs | None = None
    grades: Annotated[tuple[float, ...], Meta(max_length=50)] = ()

    # How to judge and present it
    candidate: str | None = None
    fail_on: str | tuple[str, ...] | None = None
    """The severity `warning` or `critical`, codes of checks, or both."""
    limits: Limits = Limits()
    require: Require = Require()
    accept: tuple[Acceptance, ...] = ()
    about: About = About()
    names: dict[str, str] = {}
    units: dict[str, str] = {}

    @property
    def sizes(self) -> Sizes:
        return EFFORTS[self.effort]

    def cutoff_of(self, model_name: str) -> float | None:
        return self.cutoff.get(model_name) if isinstance(self.cutoff, dict) else self.cutoff


def flattened(settings: Any) -> dict[str, str]:
    """Each setting as text under its dotted key. The author's words are not settings of any result."""
    return dict(_flatten(msgspec.to_builtins(settings) | {"about": None}, ""))


def changed_settings(settings: Any, defaults: Any = None) -> dict[str, str]:
    usual = flattened(defaults or Settings())
    return {key: text for key, text in flattened(settings).items() if usual.get(key) != text}


def _flatten(table: dict[str, Any], place: str) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{place}{key}.")
        elif value not in (None, (), []):
            yield place + key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def parse_settings(given: Mapping[str, Any]) -> Settings:
    """Settings from keywords or a TOML table. None stands for the default."""
    try:
        plain = msgspec.to_builtins({key: value for key, value in given.items() if value is not None}, enc_hook=_plain)
        expected = inspect.type_info(Settings)
        _refuse_unknown_keys(plain, expected, "")
        for field in getattr(expected, "fields", ()):
            if isinstance(field.type, inspect.VarTupleType) and isinstance(plain.get(field.name), str | int):
                plain[field.name] = [plain[field.name]]  # One name serves for a list of one.
        msgspec.json.encode(plain)
        return msgspec.convert(plain, Settings)
    except UnicodeEncodeError as error:
        raise InputError(f"The text {error.object!r} holds bytes that are not UTF-8. Convert it to UTF-8.") from None
    except (msgspec.ValidationError, TypeError) as error:
        problem, _, place = str(error).partition(" - at `$.")
        culprit = f"The setting {place.rstrip('`')}" if place else "A setting"
        raise InputError(f"{culprit} cannot be used: {problem[0].lower()}{problem[1:]}.") from None


def _plain(value: Any) -> Any:
    """Arrays, ranges, paths and time stamps as the values that TOML would hold."""
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"It holds a {type(value).__name__}, where text, numbers, lists or tables are expected")


def _refuse_unknown_keys(value: Any, expected: inspect.Type, place: str) -> None:
    """Name a misspelt key or choice together with its nearest right spelling, which msgspec's errors lack."""
    if isinstance(expected, inspect.StructType) and isinstance(value, dict):
        fields = {field.encode_name: field.type for field in expected.fields}
        for key, item in value.items():
            if key not in fields:
                raise InputError(f"There is no setting {place + str(key)!r}. {suggest(str(key), fields)}")
            _refuse_unknown_keys(item, fields[key], f"{place}{key}.")
    elif isinstance(expected, inspect.VarTupleType) and isinstance(value, list | tuple):
        for item in value:
            _refuse_unknown_keys(item, expected.item_type, place)
    elif isinstance(expected, inspect.DictType) and isinstance(value, dict):
        for key, item in value.items():
            _refuse_unknown_keys(item, expected.value_type, f"{place}{key}.")
    elif isinstance(expected, inspect.UnionType):
        for option in expected.types:
            _refuse_unknown_keys(value, option, place)
    elif isinstance(expected, inspect.LiteralType) and isinstance(value, str):
        choices = [choice for choice in expected.values if isinstance(choice, str)]
        if choices and value not in choices:
            raise InputError(f"The setting {place[:-1]} cannot be {value!r}. {suggest(value, choices)}")
