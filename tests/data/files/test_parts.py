"""A table in several files is audited as their rows together."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import reportgen
from reportgen.cli import main
from reportgen.errors import InputError
from tests.samples import FEATURES, Spy, feature, fitted_on_loans, loans, predicted, read, save, values

TABLE = loans()
MODEL = fitted_on_loans(TABLE)


def write_parts(folder, *tables, suffix="parquet"):
    folder.mkdir(exist_ok=True)
    paths = [folder / f"part-{place}.{suffix}" for place in range(len(tables))]
    for table, path in zip(tables, paths, strict=True):
        table.to_parquet(path) if suffix == "parquet" else save(table, path)
    return paths


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_parts_are_matched_by_name(tmp_path, suffix):
    paths = write_parts(tmp_path, TABLE[:50], TABLE[:0], TABLE.iloc[50:, ::-1], suffix=suffix)
    subject = read(MODEL, paths, train=tuple(paths[::2]))
    np.testing.assert_allclose(predicted(subject), MODEL.predict(TABLE[FEATURES]))
    assert [source.rows for source in subject.sources[1:]] == [120, 120]


def test_a_folder_as_spark_leaves_it(tmp_path):
    write_parts(folder := tmp_path / "out", TABLE[:0], TABLE[:50], TABLE[50:])
    write_parts(folder / "_temporary", TABLE)
    (folder / "_SUCCESS").touch()
    (folder / ".part-0.parquet.crc").write_bytes(b"crc")
    np.testing.assert_allclose(predicted(read(MODEL, folder)), MODEL.predict(TABLE[FEATURES]))


@pytest.mark.parametrize(
    "key",
    [[3, 10, -1], [0.5, 2.0, np.nan], [True, False, True], ["02134", "10001", "9"], ["a/b", "São Paulo", "x=1"]],
    ids=str,
)
@pytest.mark.parametrize("writer", ["pandas", "polars"])
def test_partition_columns_keep_their_values(tmp_path, key, writer):
    table = pd.DataFrame({"key": key, "x": [1.5, 2.5, 3.5], "y": [0.5, 1, 2]})
    if writer == "pandas":
        table.to_parquet(tmp_path / "out", partition_cols=["key"])
    else:
        for part in pl.from_pandas(table).partition_by("key"):
            part.write_parquet(tmp_path / "out", partition_by="key")
    read(spy := Spy(), tmp_path / "out")
    given = spy.given[0].sort_values("x", ignore_index=True)
    pd.testing.assert_frame_equal(given, table[["key", "x"]], check_dtype=table["key"].dtype.kind in "ifb")


def test_types_that_differ_harmlessly_are_unified(tmp_path):
    first = pd.DataFrame({"n": np.int8([1, 2]), "text": None, "kind": pd.Categorical(["a", "b"]), "y": [1, 2]})
    second = pd.DataFrame({"n": [0.5], "text": ["t"], "kind": pd.Categorical(["c"]), "y": [3]})
    subject = read(spy := Spy(), write_parts(tmp_path, first, second))
    assert values(subject, "n").tolist() == [1, 2, 0.5]
    assert spy.given[0]["kind"].tolist() == ["a", "b", "c"]
    assert spy.given[0]["text"].isna().tolist() == [True, True, False]


def test_a_code_in_one_text_part_keeps_all_parts_text(tmp_path):
    parts = [pd.DataFrame({"code": [code] * 2, "y": [1, 2.5]}) for code in ("1.50", "007")]
    assert feature(read(Spy(), write_parts(tmp_path, *parts, suffix="csv")), "code").levels == ("007", "1.50")


@pytest.mark.parametrize(
    ("second", "suffix", "message"),
    [
        (TABLE.drop(columns="rate"), "parquet", r"part-0\.parquet and part-1\.parquet has 'rate'"),
        (TABLE.astype({"rate": str}), "parquet", r"'rate' holds numbers in part-0\.parquet and text in part-1"),
        (TABLE.assign(rate=["high", *TABLE["rate"][1:]]), "csv", r"'rate', row 2 \(in part-1\.csv\)"),
    ],
    ids=["columns", "types", "cell"],
)
def test_the_part_at_fault_is_named(tmp_path, second, suffix, message):
    with pytest.raises(InputError, match=message):
        read(MODEL, write_parts(tmp_path, TABLE, second, suffix=suffix))


def test_rows_that_would_count_wrongly_are_refused(tmp_path):
    [path] = write_parts(tmp_path, TABLE)
    with pytest.raises(InputError, match="more than once"):
        read(MODEL, [tmp_path, path])
    save(TABLE, tmp_path / "train.csv")
    with pytest.raises(InputError, match=r"train\.csv, which is not Parquet"):
        read(MODEL, tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta Lake"):
        read(MODEL, tmp_path)


def test_the_command_audits_every_part_and_verify_knows_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scored = TABLE.assign(p=TABLE["y"] + np.repeat([1, 3], 60))
    first, second = write_parts(tmp_path / "out", scored[:60], scored[60:])
    (tmp_path / "two.toml").write_text('data = ["out/part-0.parquet", "out/part-1.parquet"]')

    def audit(output, *data):
        options = ["--predictions", "p", "--target", "y", "--only", "performance", "--jobs", "1", "-o", output]
        assert CliRunner().invoke(main, ["audit", *map(str, data), *options]).exit_code == 0
        return reportgen.load(output)

    for data in ["--data", first, "--data", second], ["--data", "out"], ["two.toml"]:
        report = audit("old.json", *data)
        assert report.tables["metrics"].query("metric == 'rmse'")["value"].item() == pytest.approx(5**0.5)
        assert [result.passed for result in reportgen.verify("old.json", first, second)] == [True] * 3
    scored[60:].assign(rate=1).to_parquet(second)
    assert [result.passed for result in reportgen.verify("old.json", first, second)] == [True, True, False]
    before, after = report.record.source("data"), audit("new.json", "two.toml").record.source("data")
    assert (before.rows, after.rows) == (120, 120)
    assert before.sha256 != after.sha256
