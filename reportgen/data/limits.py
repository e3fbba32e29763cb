"""The largest inputs that are taken. Each is set above real use, and past it the audit is refused at once."""

from reportgen.errors import InputError

SIZE_LIMITS = {
    "rows": 100_000_000,
    "columns": 10_000,
    "levels": 1_000_000,
    "classes": 100,
    "models": 20,
    "cases": 20,
    "bytes": 20 * 10**9,
    "bytes in a row": 4 * 10**6,
    "bytes of JSON": 5 * 10**9,
    "bytes of workbook": 2 * 10**9,
    "cells": 50_000_000,
}


def refuse_past_limit(amount: int, unit: str, owner: str, way_out: str) -> None:
    if amount > SIZE_LIMITS[unit]:
        raise InputError(f"{owner} has more than {SIZE_LIMITS[unit]:,} {unit}, which is the limit. {way_out}")
