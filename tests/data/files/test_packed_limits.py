"""A small file that unpacks to more than the limits is refused long before it is unpacked."""

import gzip
import lzma
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from reportgen.data import limits
from reportgen.data.files import contents
from reportgen.errors import InputError
from tests.samples import Spy, read

PACKERS = {"gz": gzip.compress, "xz": lzma.compress, "zst": lambda data: pa.compress(data, "zstd", asbytes=True)}


@pytest.mark.parametrize(
    ("packer", "row", "unit"),
    [
        ("gz", b"1,2\n", "rows"),
        ("gz", b"1," + b"a" * 997 + b"\n", "bytes"),
        ("xz", b"1,2\n", "rows"),
        ("zst", b"1111", "bytes in a row"),
    ],
    ids=["rows", "bytes", "xz", "one line"],
)
def test_text_of_thirty_gigabytes(tmp_path, monkeypatch, packer, row, unit):
    monkeypatch.setattr(contents, "_STRETCH", 2**22)
    (path := tmp_path / "a.csv").write_bytes(
        PACKERS[packer](b"x,y\n") + PACKERS[packer](row * (4_000_000 // len(row))) * 7500
    )
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"{unit}, which is the limit"):
            read(Spy(), path)
        assert tracemalloc.get_traced_memory()[1] < 400e6
    finally:
        tracemalloc.stop()


def test_a_file_within_the_limits_is_read_however_well_it_packs(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "_STRETCH", 2**20)
    monkeypatch.setitem(limits.SIZE_LIMITS, "rows", 50_000)
    (path := tmp_path / "a.csv").write_bytes(gzip.compress(b"x,y\n" + (b"a" * 400 + b",1.5\nb,2\n") * 20_000))
    assert len(read(Spy(), path).test) == 40_000


def test_parquet_that_repeats_a_long_text(tmp_path):
    text = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["a" * 500_000])
    pyarrow.parquet.write_table(pa.table({"y": text}), path := tmp_path / "a.parquet", store_schema=False)
    with pytest.raises(InputError, match="more than 20,000,000,000 bytes"):
        read(Spy(), path)


@pytest.mark.parametrize("write", [pyarrow.parquet.write_table, pyarrow.feather.write_feather])
@pytest.mark.parametrize(("unit", "most"), [("rows", 150_000), ("bytes", 1_000_000)])
def test_typed_files_and_their_parts(tmp_path, monkeypatch, write, unit, most):
    paths = [tmp_path / "a", tmp_path / "b"]
    for path in paths:
        write(pa.table({"x": np.zeros(100_000), "y": np.zeros(100_000)}), path)
    monkeypatch.setitem(limits.SIZE_LIMITS, unit, most)
    with pytest.raises(InputError, match=f"more than {most:,} {unit}"):
        read(Spy(), paths)
