"""Telling the columns that name people from those that describe them.

Digits alone cannot always tell an account number from an amount, so a column's name is evidence too.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.data.columns import Column, to_codes
from reportgen.stats.disclosure import FEWEST_PEOPLE
from reportgen.subject.subject import Feature

_PERSON = (
    "person|patient|customer|cust|client|user|member|employee|emp|staff|student|applicant|borrower|subject"
    "|participant|respondent|passenger|driver|doctor|physician|teacher|agent|manager|owner|holder|author|player"
)
_NAMED_AS_PERSONAL = re.compile(
    rf"^(name|({_PERSON}) ?(name|id|no|nr|num|number|key|code)?)$"
    r"|\b((first|last|full|given|family|middle|maiden|sur|fore|nick|user) ?name|e ?mail|address|login"
    r"|(tele|cell|mobile)?phone|tel|mobile|fax|msisdn|ssn|iban|passport|mrn)( (no|nr|num|number|\d))?$"
    r"|\b(account|acct|card|policy|licen[cs]e|security) ?(no|nr|num|number)$"
)
_NAMED_AS_BIRTH_DATE = re.compile(r"\b(dob|born|birth ?(date|day)|date of birth)$")
_NAMED_AS_ID = re.compile(r"\b(u?u?id|guid|key)$")
_NAMED_AS_NUMBER = re.compile(r"\b(account|acct|card|no|nr|number|ref|reference)$|^contact$|(nummer|numero)$")
_NAMED_AS_CODE = re.compile(
    r"\b(code|zip|zipcode|postcode|fips|state|county|country|region|province|district|city|site|store|branch|school"
    r"|hospital|department|occupation|industry|nationality|ethnicity|language|group)( (id|no|nr|num|number))?$"
)
_NAMED_AS_MEASUREMENT = re.compile(
    r"\b(price|cost|amount|value|balance|income|salary|revenue|sales|profit|assets|budget|gross|gdp|cap|total|count"
    r"|pop|population|volume|area|size|bytes|views|distance|duration|time|timestamp|date|easting|northing|usd|eur)s?\b"
)
_EMAIL = r"[^@\s]+@[^@\s]+\.\w+"
_WRITTEN_NUMBER = r"[A-Za-z]{0,4}[-+#( ]*\d[-\d() .]{6,}[A-Za-z]?"
_WRITTEN_DATE_OR_DECIMAL = r"\d\d[-.]\d\d[-.]\d{4}|\d{4}[-.]\d\d[-.]\d\d|-?\d+\.\d+"
_FULL_NAME = r"[A-ZÀ-Þ][^\s\d]+( [^\s\d]+)+"

MATCHING_FRACTION = 0.9
"""The fraction of a column's values that must fit a pattern, which leaves room for slips and stand-ins such as 0."""
JUDGED_VALUES = 2000
FEWEST_NUMBERS, FEWEST_FOR_SHAPE = 10, 100
"""Fewer long numbers than the first have one width by chance, and fewer than the second show no shape."""
FEWEST_SERIALS = 20
EPOCH_SECONDS = (3e8, 2.1e9)
"""From 1979 to 2036."""
LOG_NORMAL_FIT = 0.99
"""The correlation of a normal probability plot. Evenly spread numbers reach 0.98."""
FEW_LEVELS, MANY_LEVELS = 8, 60
"""Up to the first a column is taken for a grouping, and past the second it is not, whatever its number of rows."""
COMMON_FRACTION = 0.8
LONGEST_LEVEL = 8
"""In words. Longer ones are free text."""
FEWEST_WORDS, MANY_TEXTS = 5, 1000
"""So are strings of this many words, which few names have, if they seldom repeat or are so many."""


def is_identifier(column: Column) -> bool:
    """Whether it holds long distinct numbers, such as phone or account numbers, or ids, or email addresses."""
    feature, words = column.feature, _words(column.feature.name)
    if feature.is_categorical:
        levels = pd.Series(_spread(np.array(feature.levels, dtype=object)), dtype=object)
        return _mostly(levels, _EMAIL) or _are_long_identifiers(_written_numbers(levels), words)
    if feature.kind == "date" or not feature.whole:
        return False
    values = column.values[0][np.isfinite(column.values[0])]
    distinct = pd.unique(values)
    is_key = len(distinct) >= max(FEWEST_SERIALS, 0.95 * len(values)) and is_named_as_id(feature)
    return is_key or _are_long_identifiers(np.sort(_spread(distinct)), words)


def is_free_text(column: Column) -> bool:
    """Whether it holds many different strings of several words. Long answers to a questionnaire repeat."""
    if len(column.originals) < FEWEST_SERIALS:
        return False
    levels = _spread(np.fromiter(column.originals, dtype=object))
    words = np.median([len(level.split()) if isinstance(level, str) else 0 for level in levels])
    filled = sum(np.count_nonzero(~np.isnan(part)) for part in column.values)
    is_varied = len(column.originals) >= min(filled / 2, MANY_TEXTS)
    return bool((words >= FEWEST_WORDS and is_varied) or (words > LONGEST_LEVEL and len(levels) > MANY_LEVELS))


def is_named_as_personal(column: Column) -> bool:
    """Whether its name says that it holds people's names, addresses or numbers, and it has values enough to."""
    feature = column.feature
    if not _NAMED_AS_PERSONAL.search(words := _words(feature.name)):
        return False
    if feature.is_categorical:
        return len(feature.levels) >= (FEWEST_PEOPLE if words.endswith("name") else FEW_LEVELS + 1)
    # Over numbers, "staff" or "mobile" is a count.
    is_code = feature.whole and (is_named_as_id(feature) or bool(_NAMED_AS_NUMBER.search(words)))
    return is_code and len(pd.unique(column.values[0])) >= FEWEST_PEOPLE


def is_named_as_id(feature: Feature) -> bool:
    return bool(_NAMED_AS_ID.search(_words(feature.name)))


def is_named_as_code(feature: Feature) -> bool:
    """Whether its numbers stand for places or kinds, going by a name such as "state" or "branch_id"."""
    words = _words(feature.name)
    is_other = feature.identifier or _NAMED_AS_PERSONAL.search(words) or _NAMED_AS_MEASUREMENT.search(words)
    return bool(_NAMED_AS_CODE.search(words)) and not is_other


def is_serial(feature: Feature, values: Floats) -> bool:
    """Whole numbers that lie this close together would repeat a dozen times, were they measurements."""
    if feature.kind != "numeric" or not feature.whole or len(values) < FEWEST_SERIALS:
        return False
    return bool(len(pd.unique(values)) == len(values) and len(values) ** 2 / (2 * np.ptp(values)) >= 12)


def could_name_people(column: Column, others: Sequence[Floats]) -> bool:
    """The wider test, for a column that no model is known to need. `others` are the table's other columns."""
    feature, values = column.feature, column.values[0]
    if feature.is_secret or _NAMED_AS_BIRTH_DATE.search(_words(feature.name)):
        return True
    present = values[~np.isnan(values)]
    distinct = pd.unique(present)
    if feature.kind == "date" or (feature.whole and _are_calendar_days(_spread(distinct))):
        return len(distinct) > FEW_LEVELS
    if not feature.is_categorical:
        is_key = is_named_as_id(feature) and len(distinct) > MANY_LEVELS
        return is_key or is_serial(feature, present) or _could_be_issued(feature, present)
    if len(distinct) > FEW_LEVELS and not _is_grouping(feature, present):
        return True
    levels = pd.Series([feature.levels[int(code)] for code in distinct], dtype=object)
    if any(len(level.split()) > LONGEST_LEVEL for level in levels) or _mostly(levels, rf"(?i)({_PERSON})[\W_]?\d+"):
        return True
    if len(levels) > 2 * FEW_LEVELS and _mostly(levels, _FULL_NAME):
        return True
    # A person's rows repeat that person's other facts. One such column may be a mere recoding of this one.
    return len(levels) >= FEWEST_PEOPLE and sum(_determines(values, other) for other in others) >= 2


def _could_be_issued(feature: Feature, values: Floats) -> bool:
    """Long numbers that are too few or too short to be sure of, or that could as well be epoch times."""
    if not feature.whole or len(values) < FEWEST_FOR_SHAPE or _NAMED_AS_MEASUREMENT.search(_words(feature.name)):
        return False
    numbers = np.unique(np.abs(_spread(values[np.isfinite(values)])))
    if len(numbers) < FEWEST_PEOPLE:
        return False
    return bool(np.quantile(numbers, 1 - MATCHING_FRACTION, method="nearest") >= 1e6) and not _are_amounts(numbers)


def _is_grouping(feature: Feature, codes: Floats) -> bool:
    """Most rows are in common levels, and those have more rows each than they are many."""
    is_common = np.isin(codes, list(feature.named))
    return bool(is_common.mean() >= COMMON_FRACTION and len(feature.named) <= min(MANY_LEVELS, np.sqrt(len(codes))))


def _words(name: str) -> str:
    """The same for "PhoneNo", "phone_no" and "Phone no."."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _spread(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // JUDGED_VALUES + 1]


def _mostly(texts: pd.Series, pattern: str) -> bool:
    return len(texts) > 0 and texts.str.fullmatch(pattern).mean() >= MATCHING_FRACTION


def _written_numbers(levels: pd.Series) -> Floats:
    """Levels such as "+1 (555) 010-9999" as sorted numbers of the same width, or none if they are other text."""
    if not _mostly(levels, _WRITTEN_NUMBER) or _mostly(levels, _WRITTEN_DATE_OR_DECIMAL):
        return np.empty(0)
    digits = levels[levels.str.fullmatch(_WRITTEN_NUMBER)].str.replace(r"\D", "", regex=True)
    # A float holds 15 digits, and a leading zero counts as one.
    return np.unique(digits.str[-15:].str.replace(r"^0", "9", regex=True).astype(float))


def _are_long_identifiers(numbers: Floats, words: str) -> bool:
    """`numbers` are whole, distinct and sorted, so it does not matter how many rows a person has."""
    if len(numbers) < FEWEST_PEOPLE:
        return False
    low = np.quantile(numbers, 1 - MATCHING_FRACTION, method="nearest")
    if any(pattern.search(words) for pattern in (_NAMED_AS_PERSONAL, _NAMED_AS_ID, _NAMED_AS_NUMBER)):
        return bool(low >= 1e5)
    # Amounts of eight digits are common, so there the shape must have its say.
    fewest = FEWEST_NUMBERS if low >= 1e8 else FEWEST_FOR_SHAPE
    if low < 1e7 or len(numbers) < fewest or _NAMED_AS_MEASUREMENT.search(words):
        return False
    positive = numbers[numbers > 0]
    return not (_are_amounts(numbers) or _are_calendar_days(positive) or _are_epoch_times(positive))


def _are_amounts(numbers: Floats) -> bool:
    """Identifiers have about one width, where amounts of this size run over many, or are rounded or bell-shaped."""
    low, high = np.quantile(numbers, [1 - MATCHING_FRACTION, MATCHING_FRACTION], method="nearest")
    is_rounded = np.bincount((numbers % 10).astype(int)).max() > 0.6 * len(numbers)
    return bool(high > (1e3 if low >= 1e9 else 15) * low or is_rounded or _are_log_normal(numbers[numbers > 0]))


def _are_calendar_days(numbers: Floats) -> bool:
    """As in 20241231, with or without the time of day after it."""
    if not len(numbers) or not 1.8e7 < numbers.min() <= numbers.max() < 1e14:
        return False
    days = pd.to_datetime([f"{number:.0f}"[:8] for number in numbers], format="%Y%m%d", errors="coerce")
    return bool(((days.year >= 1800) & (days.year <= 2100)).mean() >= MATCHING_FRACTION)


def _are_epoch_times(numbers: Floats) -> bool:
    """In seconds, or their thousandths down to nanoseconds. Serial numbers from 1000000000 span less than a day."""
    earliest, latest = EPOCH_SECONDS
    spans = (numbers[[0, -1]] / 1000**power for power in range(4))
    return any(earliest <= first and first + 86_400 <= last <= latest for first, last in spans)


def _are_log_normal(numbers: Floats) -> bool:
    """Amounts thin out towards both ends, which issued numbers do not."""
    from scipy.stats import probplot

    return len(numbers) >= FEWEST_FOR_SHAPE and bool(probplot(np.log(numbers))[1][2] >= LOG_NORMAL_FIT)


def _determines(values: Floats, other: Floats) -> bool:
    """Whether `other` varies, but never among the rows of one level."""
    codes, other = to_codes(_spread(values)), np.nan_to_num(_spread(other), nan=np.inf)
    last = np.empty(codes.max() + 2)
    last[codes] = other
    return bool((last[codes] == other).all() and (other != other[0]).any())
