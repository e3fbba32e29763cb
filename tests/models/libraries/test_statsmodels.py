"""Count models and formulas give the predictions that statsmodels made for its own training rows."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.discrete.truncated_model import HurdleCountModel

from tests.samples import loans, predicted, read, save

pytestmark = pytest.mark.filterwarnings("ignore")

RNG = np.random.default_rng(0)
TABLE = loans(200).assign(df=RNG.normal(size=200), branch=RNG.integers(0, 12, 200))
TABLE["y"] = RNG.poisson(np.exp(TABLE["rate"] / 5)) * (RNG.random(200) < 0.8)
COUNTS, MATRIX = TABLE["y"], sm.add_constant(TABLE[["rate"]])
SECOND = sm.add_constant(TABLE[["df", "rate"]])

FITS = {
    "negative binomial": lambda: sm.NegativeBinomial(COUNTS, MATRIX).fit(disp=0),
    "zero-inflated": lambda: sm.ZeroInflatedPoisson(COUNTS, MATRIX).fit(disp=0),
    "with columns for the zeros": lambda: sm.ZeroInflatedPoisson(COUNTS, MATRIX, exog_infl=SECOND).fit(disp=0),
    "and a formula": lambda: sm.ZeroInflatedPoisson.from_formula("y ~ region", TABLE, exog_infl=SECOND).fit(disp=0),
    "hurdle": lambda: HurdleCountModel(COUNTS, MATRIX).fit(disp=0),
    "gee": lambda: smf.gee("y ~ rate", "branch", TABLE, family=sm.families.Poisson()).fit(),
    "mixed": lambda: smf.mixedlm("y ~ rate + region", TABLE, groups="branch").fit(),
}


@pytest.mark.parametrize("name", FITS)
def test_count_and_grouped_models(name):
    results = FITS[name]()
    np.testing.assert_allclose(predicted(read(results, TABLE)), results.predict())


@pytest.mark.parametrize(
    ("terms", "columns"),
    [
        ("rate.clip(2, 7) + region.str.len()", {"rate", "region"}),
        ("np.log(Q('loan amount')) + bs(rate, df=4)", {"loan amount", "rate"}),
        ("C(branch, Treatment(3)) + I(region == 'owner') + df", {"branch", "region", "df"}),
    ],
)
def test_a_pickled_formula_reads_just_its_columns(tmp_path, terms, columns):
    results = smf.glm(f"y ~ {terms}", TABLE, family=sm.families.Poisson()).fit()
    results.save(tmp_path / "model.pickle")
    subject = read(tmp_path / "model.pickle", save(TABLE, tmp_path / "test.csv"), trust=True)
    np.testing.assert_allclose(predicted(subject), results.predict())
    assert set(subject.models[0].info.features) == columns
