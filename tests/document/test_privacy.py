"""What no output may hold."""

import numpy as np
import pandas as pd
import pypdf

from tests.problems import audit, by_feature, problem


def test_no_private_value_reaches_any_output(tmp_path):
    model, data = problem("regression", 200)
    data = data.assign(who=[f"person-{at}-SECRET" for at in range(200)], remark="SECRET remark", clinic="north")
    data.loc[:99, "clinic"], data.loc[7, "clinic"], data.loc[7, "y"] = "south", "SECRET clinic", 500
    (folder := tmp_path / "SECRET folder").mkdir()
    data.to_csv(folder / "test.csv", index=False)
    data[:150].drop(7).to_csv(folder / "train.csv", index=False)
    seen = set()

    def watching(rows):
        seen.update(rows["clinic"])
        return model(rows) + 5 * (rows["clinic"] == "south")

    options = {"features": ["x", "z", "count", "shade", "clinic"], "id": "who", "groups": ["clinic"], "effort": "quick"}
    outputs = [tmp_path / f"audit{suffix}" for suffix in (".html", ".json", ".md", ".pdf")]
    audit(watching, folder / "test.csv", "y", train=folder / "train.csv", **options).save(*outputs)
    reader = pypdf.PdfReader(outputs[-1])
    texts = [*(path.read_text() for path in outputs[:-1]), *(page.extract_text() for page in reader.pages)]
    assert "SECRET clinic" in seen
    assert not any("SECRET" in text or str(tmp_path) in text for text in texts)


def test_an_id_that_the_model_reads_stays_out_of_the_record(tmp_path):
    model, data = problem("regression")
    data["who"] = 7_310_000 + 13 * np.arange(300)
    data["y"] += data["who"] % 7
    options = {"id": "who", "features": list(data.columns.drop("y")), "train": data[:100], "effort": "quick"}
    report = audit(lambda rows: model(rows) + rows["who"] % 7, data, "y", **options)
    report.save(tmp_path / "audit.html")
    assert by_feature(report.tables["importance"], "difference")["who"] > 0
    page = (tmp_path / "audit.html").read_text()
    assert [who for who in data["who"] if f"{who:,}" in page or f":{who}" in page or f",{who}" in page] == []


def test_a_person_with_many_rows_is_not_a_composite():
    people = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 5))).add_prefix("x").assign(who=range(30))
    visits = people.loc[people.index.repeat(24)].assign(y=lambda rows: rows["x0"] + rows["x1"])
    values = audit(lambda rows: rows["x0"] + rows["x1"], visits, "y", id="who", only=["cases"]).tables["case_values"]
    for _, case in values.groupby("case"):
        assert (people[case["feature"]] == case["value"].to_numpy()).sum(axis=1).max() < 4


def test_a_heavy_row_is_not_a_composite():
    model, data = problem("regression", 400)
    data["w"] = np.random.default_rng(0).lognormal(0, 2, 400)
    values = audit(model, data, "y", weight="w", only=["cases"]).tables["case_values"].dropna(subset="value")
    for _, case in values.groupby("case"):
        assert not (data[case["feature"]] == case["value"].to_numpy()).all(axis=1).any()


def test_a_level_of_one_id_goes_unnamed_and_unmeasured(tmp_path):
    model, data = problem("regression", 400)
    data = data.assign(who=np.arange(400) // 10, town=np.where(np.arange(400) < 10, "SECRET", "Large"))
    report = audit(model, data, "y", id="who", groups=["town"], features=[*data.columns[:5], "town"], effort="quick")
    report.save(tmp_path / "audit.html")
    assert "SECRET" not in (tmp_path / "audit.html").read_text()
    groups = report.tables["groups"].set_index("level")
    assert set(groups.index) == {"Large"}
    assert groups.loc["Large", "low"].notna().all()
