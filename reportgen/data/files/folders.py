"""Folders of Parquet parts, as pandas, polars, DuckDB and Spark write them."""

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

from reportgen.data.files.arrow_files import to_frame
from reportgen.data.files.plain_numbers import as_plain_numbers
from reportgen.data.paths import existing
from reportgen.data.table import Expected, Part, Table
from reportgen.errors import InputError

_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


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
