"""Features that a model could do without."""

import pandas as pd

from reportgen.errors import Irrelevant
from reportgen.formatting import count, listing, percent
from reportgen.record.schema import Finding, Measure, Record
from reportgen.topics.check import Check, Result, explained_models
from reportgen.topics.importance.tables import BaseLosses, Importance
from reportgen.topics.wording import subject_verb


def _unused_feature(record: Record) -> Result:
    tables, limit = record.tables_of("importance"), record.settings.limits.unused_feature
    losses, table = tables[BaseLosses].set_index("model"), tables[Importance]
    skill = table["model"].map(losses["chance"] - losses["intact"])
    read = {(model.label, feature) for model in record.models for feature in model.features}
    is_read = [pair in read for pair in zip(table["model"], table["feature"], strict=True)]
    table = table.assign(part=table["difference"].abs() / skill)[(skill > 0) & pd.Series(is_read, table.index)]
    if table.empty:
        raise Irrelevant("No model has skill for its features to share.")
    is_idle = (table["part"] < limit) & ~(table["low"] > 0)
    idle = is_idle.groupby(table["feature"], sort=False).all()
    parts = table.groupby("feature")["part"].max()
    least, unused = parts.min(), tuple(idle.index[idle][::-1])
    if not unused:
        return Result([], least, limit, "Small, but measurable." if least < limit else "")
    them = "them, one at a time where they are associated with each other" if unused[1:] else "it"
    finding = Finding(
        code=UNUSED_FEATURE.code,
        severity="note",
        headline=f"{subject_verb(unused, 'has', 'have')} next to no importance",
        message=f"Shuffling {'any of ' * (len(unused) > 1)}{listing(unused, 12)} costs no model a clear loss, nor "
        f"{percent(limit)} of its skill. That is {count(len(unused), 'feature')} of {len(idle)} to maintain, for no "
        "gain that this test can see.",
        advice=f"Try a refit without {them}.",
        features=unused,
        value=least,
        limit=limit,
        measures=tuple(Measure(quantity="skill_lost", value=parts[name], features=(name,)) for name in unused),
        evidence="importance",
    )
    return Result([finding])


UNUSED_FEATURE = Check(
    "unused-feature",
    lambda limits: (
        f"Shuffling a feature costs no model a measurable loss, nor {percent(limits.unused_feature)} of its skill"
    ),
    _unused_feature,
    worst="note",
    needs=(explained_models,),
    rank=240,
)
