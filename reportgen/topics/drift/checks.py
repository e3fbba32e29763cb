"""Whether the test rows are like those that the model learnt from."""

import pandas as pd

from reportgen.errors import Irrelevant
from reportgen.formatting import count, listing, number, percent
from reportgen.record.schema import Finding, Record
from reportgen.topics.check import Check, Result, measured, training_rows
from reportgen.topics.wording import names, sentences, subject_verb


def _drift(record: Record) -> Result:
    table, limits = record.tables_of("drift")["drift"], record.settings.limits
    # Time moves on by design, and predictions for training rows differ just because the model has seen them.
    table = table[(table["kind"] != "prediction") & ~table["name"].isin([record.settings.time, record.settings.id])]
    least = min(limits.drift_note, limits.drift)
    shifted = table[(table["psi"] >= least) & (table["p_value"] < limits.significance)]
    shifted = shifted.sort_values("psi", ascending=False, kind="stable")
    findings = [
        Finding(
            code=DRIFT.code,
            severity="warning" if is_large else "note",
            headline=f"{subject_verb(rows['name'], 'has', 'have')} shifted {'' if is_large else 'somewhat '}since "
            f"training (stability index {'up to ' * (len(rows) > 1)}{number(rows['psi'].iloc[0], 2)})",
            message=f"The test rows are distributed differently from the training rows in "
            f"{listing(f'{row.name} ({number(row.psi, 2)})' for row in rows.itertuples())}. The number is the "
            f"population stability index: 0 is no change, and {number(limits.drift)} or more is a large one. The model "
            "learnt from a different mix of cases than it is tested on.",
            advice="Find out whether the cases changed or the way they are recorded, and which set is like real use.",
            features=tuple(rows.loc[rows["kind"] == "feature", "name"]),
            value=rows["psi"].iloc[0],
            limit=limits.drift if is_large else least,
            evidence="drift",
        )
        for is_large, rows in shifted.groupby(shifted["psi"] >= limits.drift)
    ]
    return measured(findings, table["psi"].max(), limits.drift)


def _unseen_levels(record: Record) -> Result:
    table, limit = _level_tables(record), record.settings.limits.unseen_levels
    unseen = table[table["share"] > 0].sort_values("share", ascending=False, kind="stable")
    if unseen.empty:
        return Result([], table["share"].max(), limit)
    each = unseen.drop_duplicates("feature")
    worst, tested = each.iloc[0], "test rows, by weight," if record.settings.weight else "test rows"
    facts = (
        f"In {row.feature}, {percent(row.share)} of {tested} have a level that was not met in training"
        + (f", such as {row.examples}." if row.examples else ".")
        for row in each.itertuples()
    )
    others = f", and some in {count(len(each) - 1, 'other feature')}" if len(each) > 1 else ""
    finding = Finding(
        code=UNSEEN_LEVELS.code,
        severity="warning" if worst["share"] >= limit else "note",
        headline=f"{percent(worst['share'])} of {tested} have a level of {worst['feature']} new to the model{others}",
        message=f"{sentences(facts)} The model learnt nothing about such levels, and falls back on a default for them.",
        advice="Check for a change of spelling or coding. If the levels are truly new, refit with rows that have them.",
        models=names(unseen["model"]),
        features=tuple(each["feature"]),
        value=worst["share"],
        limit=limit,
        evidence=worst["evidence"],
    )
    return Result([finding])


def _known_levels(record: Record) -> None:
    """The models may tell which levels they were fitted on. Where they cannot, the training rows must."""
    if not any(feature.kind == "categorical" for feature in record.features):
        raise Irrelevant("No feature has levels.")
    if not record.explained or ("unseen_levels" in record.tables and record.tables["unseen_levels"].empty):
        training_rows(record)


def _level_tables(record: Record) -> pd.DataFrame:
    """What each model tells of its own levels, and for the rest what the training rows hold."""
    rows = []
    if "unseen_levels" in record.tables:
        told = record.tables["unseen_levels"].itertuples()
        rows += [(row.model, row.feature, row.share, row.examples, "robustness") for row in told]
    if "drift" in record.tables:
        for shift in record.tables["drift"].query("kind == 'feature'").dropna(subset="unseen").itertuples():
            readers = [model.label for model in record.models if shift.name in model.features or model.engine is None]
            rows += [(label, shift.name, shift.unseen, "", "drift") for label in readers]
    levels = {feature.name for feature in record.features if feature.kind == "categorical"}
    if levels - {feature for _, feature, *_ in rows} and not any(share for _, _, share, *_ in rows):
        # Where the source that would cover the rest was left out or failed, this says so.
        record.tables_of("drift" if record.source("train") else "robustness")
    return pd.DataFrame(rows, columns=["model", "feature", "share", "examples", "evidence"]).drop_duplicates(
        ["model", "feature"]
    )


DRIFT = Check(
    "drift",
    lambda limits: (
        f"A feature or the target has a stability index of {number(limits.drift)} "
        f"(a note from {number(limits.drift_note)})"
    ),
    _drift,
    evidence_from=("data", "train"),
    worst="warning",
    needs=(training_rows,),
)
UNSEEN_LEVELS = Check(
    "unseen-levels",
    lambda limits: f"Rows have levels not met in training (a note under {percent(limits.unseen_levels)} of rows)",
    _unseen_levels,
    worst="warning",
    needs=(_known_levels,),
)
