"""Every form of one table gives the clean table's numbers, or a message that points at the cell."""

import gzip
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.data import limits
from reportgen.errors import InputError
from tests.samples import FEATURES, Spy, feature, fitted_on_loans, loans, predicted, read, save, values

TABLE = loans()
MODEL = fitted_on_loans(TABLE)
CSV = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CSV.splitlines()


def assert_clean(subject):
    np.testing.assert_allclose(predicted(subject), MODEL.predict(TABLE[FEATURES]), rtol=1e-12)
    np.testing.assert_array_equal(subject.test.target, TABLE["y"])
    np.testing.assert_array_equal(subject.test.positions, np.arange(len(TABLE)))
    assert [each.name for each in subject.features] == FEATURES
    assert feature(subject, "region").levels == ("North", "South", "Île-de-France")
    assert feature(subject, "owner").levels == ("False", "True")
    assert feature(subject, "loan amount").whole


def spelt(amount, **options):
    return TABLE.assign(**{"loan amount": TABLE["loan amount"].map(amount)}).to_csv(index=False, **options)


def lines(*parts):
    return "\n".join(parts) + "\n"


TEXTS = {
    "clean": CSV,
    "semicolons and decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "bars": TABLE.to_csv(index=False, sep="|"),
    "thousands commas": spelt("{:,}".format),
    "thousands points": spelt(lambda amount: f"{amount:,}".replace(",", "."), sep=";", decimal=","),
    "thousands spaces": spelt(lambda amount: f"{amount:,}".replace(",", "\u202f")),
    "thousands apostrophes": spelt(lambda amount: f"{amount:,}".replace(",", "'")),
    "currency": spelt("${:,}.00".format),
    "windows line ends": CSV.replace("\n", "\r\n"),
    "old mac line ends": CSV.replace("\n", "\r"),
    "title": lines("Loans, by region", "Target:,y", "", HEADER, *ROWS),
    "padded title": lines("Loans,,,,", ",,,,", HEADER, *ROWS),
    "separator line": lines("sep=,", HEADER, *ROWS),
    "empty rows": lines(HEADER, "", *ROWS[:5], ",,,,", "   ", *ROWS[5:], "", ",,,,"),
    "rows end in a comma": lines(HEADER, *(f"{row}," for row in ROWS)),
    "all lines end in a comma": CSV.replace("\n", ",\n"),
    "capitals": CSV.upper(),
    "accents apart": unicodedata.normalize("NFD", CSV),
    "spaces": CSV.replace(",", " , "),
    "index": TABLE.to_csv(),
    "other order": TABLE.iloc[:, ::-1].to_csv(index=False),
    "yes and no": CSV.replace("True", "yes").replace("False", "no"),
    "line ends inside cells": TABLE.assign(remark='a "long"\nremark').to_csv(index=False),
}


@pytest.mark.parametrize("form", TEXTS)
def test_forms_of_csv(tmp_path, form):
    (tmp_path / "loans.csv").write_bytes(TEXTS[form].encode())
    assert_clean(read(MODEL, tmp_path / "loans.csv"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(tmp_path, encoding, pack):
    (tmp_path / "loans.csv.gz").write_bytes(pack(CSV.encode(encoding)))
    assert_clean(read(MODEL, tmp_path / "loans.csv.gz"))


@given(st.text("éüßñ€–’°aB", min_size=1, max_size=6), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_one_word_among_numbers_tells_the_encoding(tmp_path_factory, word, encoding):
    (path := tmp_path_factory.mktemp("words") / "a.csv").write_bytes(
        f"x,y\n{word},1\n{word},2.5\n{word},-3\n".encode(encoding)
    )
    assert read(Spy(), path).unused[0].levels == (word,)


@pytest.mark.parametrize("rows", [3, 100, 2000])
def test_utf_8_that_would_pass_for_windows_1252(tmp_path, rows):
    table = pd.DataFrame({"fee": np.resize(["€5 flat", "none", "none"], rows), "y": np.arange(rows) / 7})
    assert read(Spy(), save(table, tmp_path / "a.csv")).unused[0].levels == ("none", "€5 flat")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_what_only_the_end_of_a_long_file_shows(tmp_path, encoding):
    rows = [f"{row % 97},plain text that fills the file,{row % 7}" for row in range(40_000)]
    (tmp_path / "long.csv").write_bytes(lines("x,town,y", *rows, "2.5,Zürich,1").encode(encoding))
    subject = read(lambda rows: rows["x"], tmp_path / "long.csv")
    assert values(subject, "x")[-2:].tolist() == [39_999 % 97, 2.5]
    assert feature(subject, "town").levels[0] == "Zürich"


WRITERS = {
    "parquet": lambda path: TABLE.to_parquet(path),
    "feather": lambda path: TABLE.to_feather(path),
    "xlsx": lambda path: TABLE.to_excel(path, index=False, startrow=2, startcol=1),
    "jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "jsonl.gz": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "tsv.gz": lambda path: TABLE.to_csv(path, sep="\t", index=False),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_file_formats(tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"loans.{suffix}")
    subject = read(MODEL, path)
    assert_clean(subject)
    assert subject.sources[1].name == f"loans.{suffix}"


FRAMES = {
    "nullable": TABLE.convert_dtypes(),
    "arrow": TABLE.convert_dtypes(dtype_backend="pyarrow"),
    "objects": TABLE.astype(object),
    "category": TABLE.astype({"region": "category"}),
    "sparse": TABLE.astype({"rate": "Sparse[float]"}),
    "odd index": TABLE.set_axis(["same"] * len(TABLE)),
    "polars": pl.from_pandas(TABLE),
    "lazy polars": pl.from_pandas(TABLE).lazy(),
}


@pytest.mark.parametrize("form", FRAMES)
def test_frames(form):
    assert_clean(read(MODEL, FRAMES[form]))


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_nullable_columns_with_gaps_reach_a_function_as_numpy_ones(backend):
    table = pd.DataFrame({"n": [1, None, 3], "flag": [True, None, False], "text": ["a", None, "b"], "y": [1, 2, 3]})
    plain, nullable = Spy(), Spy()
    read(plain, table)
    read(nullable, table.convert_dtypes(dtype_backend=backend))
    pd.testing.assert_frame_equal(plain.given[0], nullable.given[0])
    assert all(isinstance(cell, float) and np.isnan(cell) for cell in nullable.given[0].iloc[1])


def test_an_array_takes_the_models_names():
    subject = read(MODEL, TABLE[FEATURES].to_numpy(), TABLE["y"].to_numpy())
    assert_clean(subject)
    assert "by position" in subject.notes[0]


@pytest.mark.filterwarnings("error:.*load_merged_cells")
def test_a_workbook_with_numbers_as_text_and_a_cover_sheet(tmp_path):
    book = openpyxl.Workbook()
    for row in ["About"], ["Made in May"]:
        book.active.append(row)
    sheet = book.create_sheet("Loans")
    sheet.append(list(TABLE.columns))
    for place, row in enumerate(TABLE.to_numpy().tolist()):
        sheet.append([row[0], str(row[1]).replace(".", ",") if place % 2 else row[1], *row[2:]])
    book.save(tmp_path / "loans.xlsx")
    assert_clean(read(MODEL, tmp_path / "loans.xlsx"))


def test_two_sheets_that_fit_need_a_choice(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "loans.xlsx") as book:
        loans(seed=1).to_excel(book, sheet_name="train", index=False)
        TABLE.to_excel(book, sheet_name="test", index=False)
    with pytest.raises(InputError, match=r"'train' and 'test'.*--sheet"):
        read(MODEL, path)
    with pytest.raises(InputError, match="Did you mean 'test'"):
        read(MODEL, path, sheet="tests")
    assert_clean(read(MODEL, path, sheet="test"))


FAULTS = {
    "units row": (lines(HEADER, "EUR,%,,,points", *ROWS), r"Column 'y', row 2 of loans.csv: 'points'"),
    "word for a number": (
        lines(HEADER, *ROWS[:3], "", "  ", "lots,2.5,North,True,3", *ROWS),
        r"'loan amount', row 7 .*'lots'",
    ),
    "totals row": (lines(HEADER, *ROWS, "Total,600,,,900"), r"'loan amount', row 122 .*'Total'"),
    "totals in an unused column": (
        lines(f"name,{HEADER}", *(f"n{place},{row}" for place, row in enumerate(ROWS)), "TOTAL,1,1,,,1"),
        r"'name', row 122 .*'TOTAL'.*totals",
    ),
    "totals without a label": (
        lines(HEADER, *ROWS, f",,,,{TABLE['y'].sum():.3f}"),
        r"'y', row 122 .*sum of the column",
    ),
    "ragged row": (lines(HEADER, *ROWS[:3], "1,2,5,North,True,3", *ROWS), r"Row 5 .* 6 cells .*'1,2,5,North"),
    "open quotation mark": (lines(HEADER, *ROWS[:3], '1000,2,North,True,"3', *ROWS), "Row 5 .*quotation mark"),
    "footer": (lines(HEADER, *ROWS, "Source: the bank"), r"Row 122 .*'Source: the bank'"),
    "header twice": (lines(HEADER, *ROWS, HEADER, *ROWS), r"row 122 .*'y'"),
    "per cent": (lines(HEADER, "1000,5%,North,True,3", *ROWS), r"'rate', row 2 .*'5%'"),
    "infinity": (lines(HEADER, *ROWS, "1000,inf,North,True,3"), r"'rate', row 122 .*'inf'"),
    "repeated name": (CSV.replace("owner", "rate"), "More than one column .* 'rate'"),
    "ambiguous name": (CSV.replace("rate", "Rate").replace("owner", "RATE"), "'rate' could mean .*'Rate' and 'RATE'"),
    "misspelt column": (CSV.replace("rate", "rates"), "no column 'rate' .*Did you mean 'rates'"),
    "header alone": (lines(HEADER), "no rows"),
    "blank": ("\n\n", "no rows"),
    "empty": ("", "is empty"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_what_cannot_be_read_is_named(tmp_path, fault):
    text, message = FAULTS[fault]
    (tmp_path / "loans.csv").write_bytes(text.encode())
    with pytest.raises(InputError, match=message):
        read(MODEL, tmp_path / "loans.csv")


def test_a_stray_word_is_named_even_where_no_model_says_what_to_expect(tmp_path):
    (tmp_path / "loans.csv").write_text(lines(HEADER, *ROWS, "1000,high,North,True,3"), encoding="utf-8")
    with pytest.raises(InputError, match=r"'rate', row 122 .*'high'"):
        read(Spy(), tmp_path / "loans.csv")


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_damaged_file_is_refused(tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"loans.{suffix}")
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match=f"loans.{suffix} cannot be read"):
        read(MODEL, path)


def test_other_ways_to_write_a_minus(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y\n−1.5,1\n(2.5),2\n3.5-,3\n+4,4\n", encoding="utf-8")
    assert values(read(Spy(), path), "x").tolist() == [-1.5, -2.5, -3.5, 4]


def test_names_written_as_words(tmp_path):
    subject = read(MODEL, TABLE.rename(columns={"loan amount": "LoanAmount"}))
    np.testing.assert_allclose(predicted(subject), MODEL.predict(TABLE[FEATURES]))
    assert subject.features[0].name == "LoanAmount"


def test_a_missing_file_gets_a_suggestion(tmp_path):
    save(TABLE, tmp_path / "loans.csv")
    with pytest.raises(InputError, match=r"Did you mean 'loans\.csv'"):
        read(MODEL, tmp_path / "loan.csv")


def test_a_mark_that_nothing_settles_needs_the_option(tmp_path):
    (path := tmp_path / "a.csv").write_text("x;y\n1.234;1\n2.500;2\n17;3\n")
    with pytest.raises(InputError, match=r"'x', row 2 .*'1\.234'.*--decimal"):
        read(Spy(), path)
    assert values(read(Spy(), path, decimal=","), "x").tolist() == [1234, 2500, 17]
    assert values(read(Spy(), path, decimal="."), "x").tolist() == [1.234, 2.5, 17]


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=3, max_size=8),
    st.sampled_from([("", "."), (",", "."), (".", ","), (" ", ","), ("'", "."), ("", ",")]),
)
def test_any_amount_survives_any_convention(tmp_path_factory, cents, marks):
    spelling = str.maketrans({",": marks[0], ".": marks[1]})
    rows = [f"{amount / 100:,.2f}".translate(spelling) + f";{place}" for place, amount in enumerate(cents)]
    (path := tmp_path_factory.mktemp("amounts") / "a.csv").write_text(lines("x;y", *rows))
    assert values(read(Spy(), path), "x").tolist() == [amount / 100 for amount in cents]


DAYS = pd.to_datetime(["2024-01-02", "2023-12-25", "1999-03-04", None])


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%Y%m%dT%H%M%S"],
)
def test_dates(tmp_path, spelling):
    path = save(pd.DataFrame({"day": DAYS.strftime(spelling), "y": [1, 2, 3, 4]}), tmp_path / "a.csv")
    subject = read(spy := Spy(), path)
    np.testing.assert_array_equal(values(subject, "day"), (DAYS - pd.Timestamp(0)).days)
    assert feature(subject, "day").kind == "date"
    assert spy.given[0]["day"].tolist() == DAYS.tolist()


@pytest.mark.parametrize("spelling", ["%d/%m/%y", "%d-%b-%y", "%b %d, %y", "%d %B %y %H:%M"])
def test_a_year_of_two_digits_lies_between_1969_and_2068(tmp_path, spelling):
    days = pd.to_datetime(["1969-01-15", "1970-06-20", "2068-12-25"])
    path = save(pd.DataFrame({"day": days.strftime(spelling), "y": [1, 2, 3]}), tmp_path / "a.csv")
    np.testing.assert_array_equal(values(read(Spy(), path), "day"), (days - pd.Timestamp(0)).days)


def test_dates_that_read_both_ways_need_the_option(tmp_path):
    (path := tmp_path / "a.csv").write_text("day,x,y\n01/01/1970,1,1\n01/02/1970,1,2\n03/01/1970,1,3\n")
    with pytest.raises(InputError, match=r"'day', row 3 .*'01/02/1970'.*--date-order"):
        read(Spy(), path, time="day")
    assert read(Spy(), path, time="day", date_order="day-first").test.time.tolist() == [0, 31, 2]
    assert read(Spy(), path, time="day", date_order="month-first").test.time.tolist() == [0, 1, 59]


def test_dates_that_may_start_with_a_short_year_are_refused(tmp_path):
    days = pd.date_range("2023-12-20", periods=30)
    path = save(pd.DataFrame({"day": days.strftime("%y-%m-%d"), "y": range(30)}), tmp_path / "a.csv")
    with pytest.raises(InputError, match=r"'23-12-20'.*write it as 2024-12-31"):
        read(Spy(), path)
    path = save(pd.DataFrame({"day": days.strftime("%d-%m-%y"), "y": range(30)}), tmp_path / "a.csv")
    np.testing.assert_array_equal(values(read(Spy(), path), "day"), (days - pd.Timestamp(0)).days)


def test_dates_in_both_orders_are_refused(tmp_path):
    (path := tmp_path / "a.csv").write_text("day,x,y\n13/01/2020,1,1\n14/01/2020,1,2\n01/15/2020,1,3\n")
    with pytest.raises(InputError, match=r"row 4 .*'01/15/2020'"):
        read(Spy(), path, time="day")


def test_a_model_sees_the_hour_that_was_written(tmp_path):
    moments = pd.to_datetime(["2024-01-02 23:30:01.000123", "2024-07-02 05:00:00.000000", "2024-03-01 12:00:00.500000"])
    table = pd.DataFrame({"at": moments.tz_localize("Asia/Kolkata"), "y": [1, 2, 3]})
    for data in table, save(table, tmp_path / "a.csv"):
        subject = read(lambda rows: rows["at"].dt.hour + rows["at"].dt.microsecond / 1e6, data)
        assert predicted(subject).tolist() == [23.000123, 5, 12.5]


def test_a_function_that_wants_dates_as_text_gets_them_so(tmp_path):
    (path := tmp_path / "a.csv").write_text("day,y\n25/12/2023,1\n02/01/2024,2\n04/03/1999,3\n")
    assert predicted(read(lambda rows: rows["day"].str[:4].astype(int), path)).tolist() == [2023, 2024, 1999]


@pytest.mark.parametrize(("unit", "most"), [("rows", 100), ("columns", 4), ("bytes", 1000), ("categories", 2)])
def test_limits(tmp_path, monkeypatch, unit, most):
    monkeypatch.setitem(limits.SIZE_LIMITS, unit, most)
    with pytest.raises(InputError, match=f"more than {most:,} {unit}"):
        read(MODEL, save(TABLE, tmp_path / "loans.csv"))


def test_a_packed_file_is_measured_unpacked(tmp_path, monkeypatch):
    monkeypatch.setitem(limits.SIZE_LIMITS, "bytes", 100_000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"x,y\n" + b"1,2\n" * 100_000))
    with pytest.raises(InputError, match="more than 100,000 bytes"):
        read(Spy(), tmp_path / "a.csv.gz")
