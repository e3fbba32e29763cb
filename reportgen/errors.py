"""What reportgen raises, and the wording that its messages share."""

import difflib
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

QUOTED_AT_EACH_END = 300
"""Characters of a long error message. Its reason stands before or after whatever data it prints."""


class InputError(ValueError):
    """Something the user supplied cannot be used. The message names the cause and the way out."""


class NotApplicable(Exception):
    """An analysis or a check has nothing to work on. The message is the reason that the report prints."""


class Irrelevant(NotApplicable):
    """The fault that a check looks for cannot arise here, so the first page does not list the check as missing."""


class CannotCompute(Exception):
    """A part fails for a reason that reportgen worded. The message holds no data, so the report prints it whole."""


class NeedFailed(CannotCompute, NotApplicable):
    """There is nothing to work on because an analysis failed, so whatever rests on it fails too."""


class NotWritten(Exception):
    """A document could not be made in one of the formats asked for. The others were written."""


ONLY_SCORES = "Needs a model to question, and only scores were given; pass --model."
ONLY_RANKS = "Needs probabilities, and these scores only rank."


def without_training_rows(is_cross_validated: bool) -> NotApplicable:
    if is_cross_validated:
        return Irrelevant("Cross-validation has no separate training rows.")
    return NotApplicable("Needs the training rows; pass --train.")


class AuditIncomplete(UserWarning):
    """An analysis, a check, a section or a figure failed, and the report lacks it."""


class Failure(NamedTuple):
    """A part of a document that could not be made."""

    what: str
    reason: str
    """Fit for the report."""
    detail: str
    """For the terminal alone."""

    @classmethod
    def of(cls, what: str, error: BaseException) -> Self:
        return cls(what, describe_for_report(error), describe(error))

    def __str__(self) -> str:
        return f"{self.what} {self.reason}"


def describe(error: BaseException) -> str:
    """An error and its direct cause in one line, for the terminal. It may quote a row, so no report may hold it."""
    if isinstance(error, CannotCompute):
        return str(error)
    said = _in_one_line(error)
    cause = error.__cause__
    # An error from another process has its own traceback as its cause, and many others repeat their cause's words.
    if cause and "Traceback" not in type(cause).__name__ and str(cause) not in str(error):
        said += f", caused by {_in_one_line(cause)}"
    return f"{said}."


def _in_one_line(error: BaseException) -> str:
    text = " ".join(str(error).partition("\nStack trace:")[0].split())  # XGBoost appends its C++ stack.
    if len(text) > 2 * QUOTED_AT_EACH_END:
        text = f"{text[:QUOTED_AT_EACH_END]} ... {text[-QUOTED_AT_EACH_END:]}"
    return f"{type(error).__name__}: {text}".rstrip(": .")


def describe_for_report(error: BaseException) -> str:
    """An error's type and where it arose, without its text."""
    if isinstance(error, CannotCompute):
        return str(error)
    place = vars(error).get("arose_in") or _function_that_raised(error)
    return f"{type(error).__name__} was raised in {place}."


@contextmanager
def arising_in(place: str) -> Iterator[None]:
    """Names the place of any error in the block, where its traceback depends on which process met it."""
    try:
        yield
    except BaseException as error:
        vars(error)["arose_in"] = place
        raise


def _function_that_raised(error: BaseException) -> str:
    """The last function that reportgen called: the user's own, rather than the depths of a library below it."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    ours = [at for at, frame in enumerate(frames) if frame.f_globals.get("__name__", "").startswith("reportgen.")]
    return frames[min(max(ours, default=-1) + 1, len(frames) - 1)].f_code.co_qualname.rpartition("<locals>.")[2]


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name closest to `name`, or else lists the choices."""
    choices = list(known)
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    shown = ", ".join(map(repr, choices[:20]))
    return f"Choose from {shown}{f' and {len(choices) - 20} more' if len(choices) > 20 else ''}."
