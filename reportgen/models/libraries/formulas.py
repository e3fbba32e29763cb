"""Linear models that make their own design matrix, from a formula or from columns of categories."""

import ast
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from reportgen.engines.structure import Linear


class Design(NamedTuple):
    matrix: Callable[[Any], Any]
    """From the table that the model takes to the numbers that its coefficients multiply."""
    linear: Linear


def words_of(terms: str) -> tuple[set[str], set[str]]:
    """The words of a formula that can be columns, and those among them that C() takes as levels."""
    text = r"""(?:"[^"]*"|'[^']*')"""
    # Not a function, an attribute or the name of an argument
    word = rf"Q\(\s*({text})\s*\)|`(.+?)`|(?<![\w.])([^\W\d]\w*)\b(?!\s*(?:\(|=(?!=)))"

    def found(pattern: str) -> set[str]:
        return {ast.literal_eval(text) if text else one or other for text, one, other in re.findall(pattern, terms)}

    return found(rf"{word}|{text}"), found(rf"\bC\(\s*(?:{word})\s*[,)]")
