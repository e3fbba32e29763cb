"""Whether the models learnt the classes in the shares in which they are tested."""

from reportgen.errors import Irrelevant
from reportgen.formatting import number, percent
from reportgen.record.schema import Finding, Measure, Record
from reportgen.record.tables import Rows
from reportgen.topics.check import Check, Result, measured, training_rows
from reportgen.topics.training.tables import Prior, Trace
from reportgen.topics.wording import grouped, likewise, sentences, whose

LEAST_COST = 0.005
"""A shift whose correction saves less of the loss is a note."""


def _learnt_shares(record: Record) -> None:
    if not record.task.has_classes:
        raise Irrelevant("The target has no classes.")
    if not record.tables.has(Prior):
        training_rows(record)


def _prior_shift(record: Record) -> Result:
    rows, limits = record.tables_of("training").rows(Prior).largest("odds_ratio"), record.settings.limits
    shifted = Rows(row for row in rows if row.odds_ratio >= limits.prior_shift and row.p_value < limits.significance)
    if record.tables.rows(Trace, fitted_on="other"):  # That explains why a model leans on the training rows.
        shifted = Rows(row for row in shifted if row.source == "table" or row.means)
    # The table is the simpler cause, unless correcting for it leaves most of what is to be had.
    told = [
        max(own, key=lambda row: _saved(row) * (2 if row.source == "table" else 1))
        for model in record.ranking
        if (own := shifted.where(model=model))
    ]
    cases = grouped(((row.source, _saved(row) >= LEAST_COST), row) for row in told)
    findings = [_finding(record, Rows(each), is_costly) for (_, is_costly), each in cases.items()]
    return measured(findings, rows[0].odds_ratio, limits.prior_shift)


def _saved(row: Prior) -> float:
    return row.cost if row.cost > 0 else 0.0


def _finding(record: Record, rows: Rows[Prior], is_costly: bool) -> Finding:
    first, models = max(rows, key=_saved), rows.values("model")
    name, loss = record.task.class_name(first.label), record.task.title(record.task.loss)
    shares = _share(first.assumed), _share(first.share)
    if first.source == "table":
        fact = f"The class {name} makes up {shares[0]} of training rows but {shares[1]} of test rows"
        why, others = "The classes were resampled, or their mix has changed.", whose([first.model, *models])
    else:
        fact = f"{first.model} predicts as if the class {name} made up {shares[0]} of the rows, not {shares[1]}"
        why, others = f"It was fitted with {first.means}.", likewise(models, [first.model])
        why = why if first.means else "It leans so on its training rows too, as after class weights or resampling."
    repair = f"; correcting the prior takes {percent(first.cost)} off the {loss}{others}"
    savings = sentences(f"Converted by Bayes’ rule, {row.model} has {percent(row.cost)} less {loss}." for row in rows)
    return Finding(
        code=PRIOR_SHIFT.code,
        severity="warning" if is_costly else "note",
        headline=fact + repair * is_costly,
        message=f"{fact}: the odds differ {number(first.odds_ratio, 2)}-fold. {why} "
        + (
            f"Probabilities carry the shares that were learnt, whatever the order of the rows. {savings}"
            if is_costly
            else "Correcting the prior would gain next to nothing here."
        ),
        advice="If the test rows are like real use, multiply each class’s probability by its real share ÷ the learnt "
        "one and rescale, or refit without rebalancing. To flag more rows, move the cut-off.",
        models=tuple(models),
        value=first.odds_ratio,
        limit=record.settings.limits.prior_shift,
        cost=_saved(first) or None,
        measures=tuple(
            Measure(quantity="odds_ratio", value=row.odds_ratio, model=row.model, level=row.label) for row in rows
        ),
        evidence="calibration",
    )


def _share(value: float) -> str:
    """Rare classes differ in the digits that `percent` drops."""
    return f"{number(100 * value, 2)}%" if value < 0.1 else percent(value)


PRIOR_SHIFT = Check(
    "prior-shift",
    lambda limits: f"A class’s odds differ {number(limits.prior_shift)}-fold between training and test",
    _prior_shift,
    evidence_from=("data", "train"),
    worst="warning",
    needs=(_learnt_shares,),
    ideals={"odds_ratio": 1},
    explains=("miscalibrated", "drift", "no-skill", "weak-segment", "overfit"),
    rank=45,
)
