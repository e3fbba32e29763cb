import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import reportgen
from reportgen.errors import InputError
from reportgen.topics import TABLES
from reportgen.topics.classes import ATTRIBUTIONS, DETAILED_TABLES
from tests.problems import additive, audit, problem


@pytest.fixture(scope="module")
def dozen():
    """Twelve classes, of which 0 is the commonest and 11 is rare."""
    rng = np.random.default_rng(0)
    y = np.repeat(range(12), [*range(160, 105, -5), 20])
    data = pd.DataFrame(rng.normal(size=(12, 2))[y] * 3 + rng.normal(size=(len(y), 2)), columns=["a", "b"])
    return LogisticRegression(max_iter=1000).fit(data, y), data.assign(y=y)


def test_many_classes_keep_the_curves_of_those_drawn_and_those_that_findings_concern(dozen, tmp_path):
    model, data = dozen
    row = int(np.flatnonzero(data["y"] == 8)[0])
    cut, whole = (
        reportgen.audit(model, data, "y", effort="quick", jobs=1, cases=[row], profile_classes=asked)
        for asked in ([], list(range(12)))
    )
    kept = set(cut.tables["profiles"]["label"])
    assert len(kept) == 5
    assert kept > {"0", "1", "2", "11"}
    assert cut.findings == whole.findings
    own = {"8", str(model.predict(data[["a", "b"]])[row])}
    for name, table in whole.tables.items():
        if name in DETAILED_TABLES + ATTRIBUTIONS:
            table = table[table["label"].isin(kept | own if name in ATTRIBUTIONS else kept)].reset_index(drop=True)
        if name != "notes":
            pd.testing.assert_frame_equal(cut.tables[name], table, check_dtype=False)
    assert whole.tables["profiles"]["label"].nunique() == 12
    assert not whole.tables["notes"]["note"].str.contains("profile_classes").any()
    cut.save(tmp_path / "audit.html")
    assert (
        "keeps curves and surfaces for 5 of the 12 classes"
        in (tmp_path / "audit.html").read_text().split("<script")[-2]
    )


def test_the_classes_asked_for_are_drawn(dozen):
    report = reportgen.audit(*dozen, "y", only=["profiles"], effort="quick", jobs=1, profile_classes=[9])
    assert report.record.settings.profile_classes == ("9",)
    assert "9" in set(report.tables["curves"]["label"])
    assert any(
        "= 9" in text.get_text() for text in report.figure("profiles").findobj(lambda each: hasattr(each, "get_text"))
    )


def test_classes_that_the_target_lacks_are_refused(dozen):
    with pytest.raises(InputError, match="profile_classes 12 is not a class"):
        reportgen.audit(*dozen, "y", profile_classes=[12])
    with pytest.raises(InputError, match="more than two classes"):
        audit(additive, problem("regression")[1], "y", profile_classes=[1])


def test_the_tables_that_are_cut_exist():
    assert {*DETAILED_TABLES, *ATTRIBUTIONS} <= set(TABLES)
