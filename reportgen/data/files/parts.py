"""Several files as one table, also from folders of Parquet parts as pandas, polars, DuckDB and Spark write them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
from pandas.api.types import infer_dtype, union_categoricals

from reportgen.data.files.arrow_files import to_frame
from reportgen.data.files.plain_numbers import as_plain_numbers
from reportgen.data.limits import existing
from reportgen.data.names import quoted
from reportgen.data.table import Expected, Part, Table
from reportgen.data.values.levels import LARGEST_EXACT
from reportgen.errors import InputError

_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_KINDS = dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal"), "numbers")
_KINDS |= {"string": "text", "boolean": "true and false"}


def list_parts(paths: Sequence[Path]) -> list[Part]:
    """The files that were named and those in the named folders, each under a name that no other has."""
    parts = [part for path in paths for part in (_in_folder(path) if path.is_dir() else [Part(path.name, path)])]
    [(path, times)] = Counter(part.path.resolve() for part in parts).most_common(1)
    if times > 1:
        raise InputError(f"{path.name} is given more than once, so its rows would count twice. Name each file once.")
    names = Counter(part.name for part in parts)
    return [
        part if names[part.name] == 1 else replace(part, name=f"#{place}/{part.name}")
        for place, part in enumerate(parts, 1)
    ]


def _in_folder(folder: Path) -> list[Part]:
    for log, kind in _LOGS.items():
        if (folder / log).exists():
            raise InputError(
                f"{folder.name} is a {kind} table, whose folder also keeps deleted rows. Export it as Parquet."
            )
    inside = sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    # Writers mark what is not data with a first character, as in _SUCCESS, _temporary and .part-0.crc.
    kept = [file for file in inside if not any(step[0] in "._" and "=" not in step for step in file.parts)]
    if not kept:
        raise InputError(f"The folder {folder} holds no Parquet file. Check the path.")
    return [Part(file.as_posix(), existing(folder / file), folder) for file in kept]


def with_partition_columns(tables: Mapping[Part, Table], expected: Expected) -> dict[Part, Table]:
    """The tables with a column for each folder such as year=2024 above their file."""
    keys = {part: _partition_keys(part) for part in tables}
    if not any(keys.values()):
        return dict(tables)
    metadata = pyarrow.parquet.read_schema(next(part.path for part in keys if keys[part])).pandas_metadata
    written = {column["name"]: column for column in (metadata or {}).get("columns", ())}
    values = {
        name: _typed([each.get(name) for each in keys.values()], expected.is_verbatim(name) or _was_text(written, name))
        for name in dict.fromkeys(name for each in keys.values() for name in each)
    }
    completed = {}
    for place, (part, table) in enumerate(tables.items()):
        added = {name: values[name].take(np.full(len(table), place)).reset_index(drop=True) for name in keys[part]}
        columns = table.columns | {name: cells for name, cells in added.items() if name not in table.columns}
        # A model without column names needs them in the order of the frame that was written.
        order = dict.fromkeys([*(name for name in written if name in columns), *columns])
        completed[part] = replace(table, columns={name: columns[name] for name in order})
    return completed


def _partition_keys(part: Part) -> dict[str, str | None]:
    """As text, since Arrow would read zip=02134 as 2134."""
    folders = [step for step in part.path.relative_to(part.folder).parts[:-1] if "=" in step] if part.folder else []
    schema = pa.schema({unquote(step.partition("=")[0]): pa.string() for step in folders})
    found = pyarrow.dataset.HivePartitioning(schema).parse("/".join([*folders, "part"]))
    return dict.fromkeys(schema.names) | pyarrow.dataset.get_partition_keys(found)


def _was_text(written: Mapping[str, Any], name: str) -> bool:
    return name in written and bool({written[name]["pandas_type"], written[name]["numpy_type"]} & {"unicode", "str"})


def _typed(texts: Sequence[str | None], is_text: bool) -> pd.Series:
    column = pa.chunked_array([texts], pa.string())
    typed = None if is_text else as_plain_numbers(column, ".", long_integers=True)
    for kind in () if is_text or typed is not None else (pa.bool_(), pa.timestamp("us")):
        with suppress(pa.ArrowInvalid):
            typed = column.cast(kind)
    return to_frame(pa.table({"key": column if typed is None else typed}))["key"]


def join_parts(tables: Mapping[Part, Table], name: str) -> Table:
    """The parts' rows in order. Their columns are matched by name, and must hold values of one kind."""
    (first_part, first), *others = tables.items()
    for part, table in others:
        pair = f"{first_part.name} and {part.name}"
        if table.typed != first.typed:
            raise InputError(
                f"Of {pair}, one keeps its columns' types and one is read as text. Give both in one format."
            )
        if unshared := sorted(table.columns.keys() ^ first.columns.keys()):
            raise InputError(f"Only one of {pair} has {quoted(unshared)}. Give every part the same columns.")
    marks = {table.decimal: part.name for part, table in tables.items() if table.decimal}
    if len(marks) > 1:
        raise InputError(f"{marks['.']} has decimal points and {marks[',']} decimal commas. Write both alike.")
    join = _join_typed if first.typed else _join_untyped
    columns = {
        column: join(column, {part.name: table.columns[column] for part, table in tables.items()})
        for column in first.columns
    }
    return replace(
        first,
        name=name,
        columns=columns,
        positions=np.arange(sum(map(len, tables.values()))),
        lines=None if first.typed else np.concatenate([table.lines for table in tables.values()]),
        decimal=next(iter(marks), None),
        guessed_encoding=next(filter(None, (table.guessed_encoding for table in tables.values())), None),
        notes=tuple(note for table in tables.values() for note in table.notes),
    )


def _join_untyped(name: str, parts: Mapping[str, pd.Series]) -> pd.Series:
    are_alike = len({cells.dtype for cells in parts.values()}) == 1
    return pd.concat([cells if are_alike else cells.astype(object) for cells in parts.values()], ignore_index=True)


def _join_typed(name: str, parts: Mapping[str, pd.Series]) -> pd.Series:
    """A part in which the column is empty has no say in its type."""
    filled = {part: cells for part, cells in parts.items() if cells.notna().any()} or parts
    kinds = {_kind(cells): part for part, cells in filled.items()}
    if len(kinds) > 1 and filled is not parts:
        (one, one_part), (other, other_part), *_ = kinds.items()
        raise InputError(f"Column {name!r} holds {one} in {one_part} and {other} in {other_part}. Write both alike.")
    nothing = next(iter(filled.values())).iloc[:0].reset_index(drop=True)
    pieces = [cells if part in filled else nothing.reindex(range(len(cells))) for part, cells in parts.items()]
    if all(isinstance(cells.dtype, pd.CategoricalDtype) for cells in pieces):
        return _join_categories(name, pieces)
    joined = pd.concat(pieces, ignore_index=True)
    integers = (cells for cells in filled.values() if cells.dtype.kind in "iu")
    if joined.dtype.kind == "f" and any(cells.abs().max() > LARGEST_EXACT for cells in integers):
        return pd.concat([cells.astype(object) for cells in pieces], ignore_index=True)
    return joined


def _join_categories(name: str, pieces: Sequence[pd.Series]) -> pd.Series:
    try:
        return pd.Series(union_categoricals(pieces))
    except TypeError:
        raise InputError(
            f"The categories of column {name!r} differ in order or type between the parts. Give all the same dtype."
        ) from None


def _kind(cells: pd.Series) -> str:
    values = cells.cat.categories.to_series() if isinstance(cells.dtype, pd.CategoricalDtype) else cells
    if values.dtype.kind == "M":
        return f"times in the zone {values.dt.tz}" if values.dt.tz else "dates"
    inferred = infer_dtype(values, skipna=True)
    return _KINDS.get(inferred, f"{inferred} values")
