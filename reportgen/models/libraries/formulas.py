"""Linear models that make their own design matrix, from a formula or from columns of categories."""

import ast
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from reportgen.arrays import Ints
from reportgen.engines.base import Unsuited
from reportgen.engines.structure import Linear


class Design(NamedTuple):
    matrix: Callable[[Any], Any]
    """From the table that the model takes to the numbers that its coefficients multiply."""
    sources: Ints
    """For each column of the matrix, the place of the table's column from which it is made."""
    linear: Linear


def words_of(terms: str) -> tuple[set[str], set[str]]:
    """The words of a formula that can be columns, and those among them that C() takes as levels."""
    text = r"""(?:"[^"]*"|'[^']*')"""
    # Not a function, an attribute or the name of an argument
    word = rf"Q\(\s*({text})\s*\)|`(.+?)`|(?<![\w.])([^\W\d]\w*)\b(?!\s*(?:\(|=(?!=)))"

    def found(pattern: str) -> set[str]:
        return {ast.literal_eval(text) if text else one or other for text, one, other in re.findall(pattern, terms)}

    return found(rf"{word}|{text}"), found(rf"\bC\(\s*(?:{word})\s*[,)]")


def sources_of(terms: Sequence[str], table: Any) -> Ints:
    """The place in the table of the one column that each term reads. A constant counts as the first one's."""
    places = {name: place for place, name in enumerate(table.columns)}
    read = {term: (words_of(term)[0] | {*term.split(":")}) & places.keys() for term in set(terms) - {"Intercept", "1"}}
    if any(len(names) != 1 for names in read.values()):
        raise Unsuited("a term of its formula reads several features")
    return np.array([places[min(read[term])] if term in read else 0 for term in terms])
