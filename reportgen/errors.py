"""What reportgen raises, and the wording that its messages share."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something the user supplied cannot be used. The message names the cause and the way out."""


class NotApplicable(Exception):
    """An analysis or a check has nothing to work on. The message is the reason that the report prints."""


class Irrelevant(NotApplicable):
    """The fault that a check looks for cannot arise here, so the first page does not list the check as missing."""


ONLY_SCORES = "Needs a model to question, and only scores were given; pass --model."
NO_TRAINING_ROWS = "Needs the training rows; pass --train."


class AuditIncomplete(UserWarning):
    """An analysis or a check failed, and the report lacks it."""


def describe(error: BaseException) -> str:
    """An unexpected error in one short line."""
    first_line = next(iter(str(error).strip().splitlines()), "")[:240]
    return f"{type(error).__name__}: {first_line}".rstrip(": .") + "."


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name closest to `name`, or else lists the choices."""
    choices = list(known)
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    shown = ", ".join(map(repr, choices[:20]))
    return f"Choose from {shown}{f' and {len(choices) - 20} more' if len(choices) > 20 else ''}."
