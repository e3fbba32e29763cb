"""Stata and SAS files, as pandas reads them."""

import io
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.data.files.contents import find_encoding
from reportgen.data.table import Expected, Table, no_rows, table_of_frame
from reportgen.errors import InputError

_XPORT_ZERO = 16.0**-65
"""pandas reads a zero in a transport file as this, the smallest IBM float."""


def read_stata(data: bytes, name: str, expected: Expected) -> Table:
    """A column with value labels is read as those labels, or as its codes where a model takes numbers."""
    with pd.read_stata(io.BytesIO(data), convert_categoricals=False, iterator=True) as reader:
        frame, has_labels = reader.read(), bool(reader.value_labels())
    with suppress(ValueError):  # Where two codes share a label, pandas reads a file only as codes.
        for column, labels in pd.read_stata(io.BytesIO(data)).select_dtypes("category").items() if has_labels else ():
            are_numbers = pd.to_numeric(labels.cat.categories, errors="coerce").notna().all()
            if are_numbers or not expected.takes_numbers(column):
                frame[column] = labels
    return table_of_frame(frame, name, expected)


def read_sas7bdat(data: bytes, name: str, expected: Expected) -> Table:
    frame = pd.read_sas(io.BytesIO(data), format="sas7bdat", encoding=expected.encoding or "infer")
    return table_of_frame(frame, name, expected)


def read_xport(data: bytes, name: str, expected: Expected) -> Table:
    if b"LIBV8" in data[:80] or data.count(b"HEADER RECORD*******MEMBER ") > 1:
        raise InputError(
            f"{name} is a SAS transport file of version 8, or of several tables. "
            "Save the one table in version 5, or as sas7bdat."
        )
    with pd.read_sas(io.BytesIO(data), format="xport", encoding=None, iterator=True) as reader:
        # pandas takes blank text near the end of the file for padding, and would drop rows.
        reader.nobs = -(-len(data[reader.record_start :].rstrip(b" ")) // reader.record_length)
        if not reader.nobs:
            raise no_rows(name)
        frame = reader.read().replace(_XPORT_ZERO, 0.0)
    texts = frame.select_dtypes(exclude="number")
    encoding = find_encoding(b"\n".join(pd.unique(np.ravel(texts))), name, expected.encoding)
    for column, cells in texts.items():
        frame[column] = cells.str.decode(encoding.name).mask(cells == b"")
    return replace(table_of_frame(frame, name, expected), guessed_encoding=encoding.guessed)
