"""Which models or classes a figure or table shows, where it has no room for all."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Choice(NamedTuple):
    sheets: dict[str, list[str]]
    """What each figure or table shows, by its name. The first stands in the body, and the others in the appendix."""
    left_out: list[str]
    table: str
    """The record's table that has them all."""
    noun: str = "models"

    @property
    def shown(self) -> list[str]:
        """In the body."""
        return next(iter(self.sheets.values()), [])

    @property
    def further(self) -> dict[str, list[str]]:
        """The sheets of the appendix."""
        return dict(list(self.sheets.items())[1:])

    @property
    def in_appendix(self) -> list[str]:
        return [label for labels in self.further.values() for label in labels]

    @property
    def printed(self) -> list[str]:
        return self.shown + self.in_appendix


def deal(
    name: str, among: Sequence[str], most: int, needed: Iterable[str], wanted: Iterable[str] = (), in_all: int = 0
) -> tuple[dict[str, list[str]], list[str]]:
    """Sheets of at `most` so many, each in the order of `among`, and what is on none.

    The first sheet takes the `needed` ones and then the earliest. Later sheets take the rest of the needed ones, and
    as many others as make `in_all`, the `wanted` first.
    """

    def first(*preferred: Iterable[str]) -> list[str]:
        return [each for each in dict.fromkeys(label for labels in preferred for label in labels) if each in among]

    needed = first(needed)
    body = first(needed, among)[:most]
    kept = first(body, needed, wanted, among)[: max(len(body), len(needed), in_all)]
    rest = [each for each in among if each in kept and each not in body]
    sheets = {name: [each for each in among if each in body]} if body else {}
    for at in range(0, len(rest), most):
        sheets[f"{name}:{rest[at]}" if most == 1 else f"{name}/{len(sheets) + 1}"] = rest[at : at + most]
    return sheets, [each for each in among if each not in kept]
