"""Which classes keep their curves. Those of a hundred would fill tens of megabytes, where three are drawn."""

import pandas as pd
from msgspec.structs import replace

from reportgen.formatting import listing
from reportgen.record.schema import Record
from reportgen.record.tables import Note, Tables
from reportgen.topics.analysis import notes
from reportgen.topics.cases.tables import Case
from reportgen.views.view import classes_by_share, shown_classes

MOST_UNCUT = 10
KEPT = 5
DETAILED_TABLES = (
    *("observed", "profiles", "curve_bands", "curves", "side_curves", "surfaces", "shapley_bins", "ranking_curves"),
    *("response_curves", "response_surface", "what_if", "oscillations"),
)
ATTRIBUTIONS = ("break_down", "break_down_interactions", "case_shapley", "surrogate")
"""These also keep each case's own classes: the one observed, and each model's likeliest."""


def with_fewer_classes(record: Record) -> Record:
    """It comes after the checks, which judge every class."""
    if len(record.task.outputs) <= MOST_UNCUT:
        return record
    kept, tables = _kept(record), Tables(record.tables)
    for name in tables.keys() & {*DETAILED_TABLES, *ATTRIBUTIONS}:
        table = tables[name]
        keep = table["label"].isin(kept)
        if name in ATTRIBUTIONS:
            keep |= pd.MultiIndex.from_frame(table[["case", "label"]]).isin(_own_classes(tables[Case]))
        tables[name] = table[keep].reset_index(drop=True)
    shown = [each for each in record.analyses if each.status == "shown"]
    cut = [each.name for each in shown if any(len(tables[name]) < len(record.tables[name]) for name in each.tables)]
    sentence = (
        f"The record keeps curves and surfaces for {len(kept)} of the {len(record.task.outputs)} classes: "
        f"{listing(kept, 12)}. The checks judged them all, and the setting profile_classes asks for others."
    )
    said = notes("profiles" if "profiles" in cut or not cut else cut[0], [sentence] if cut else [])
    tables[Note.__table__] = pd.concat([tables.get(Note.__table__), said], ignore_index=True)
    return replace(record, tables=tables)


def _kept(record: Record) -> list[str]:
    """All that were asked for or are drawn; then those that findings concern, worst first; then the commonest."""
    needed = dict.fromkeys([*map(str, record.settings.profile_classes), *shown_classes(record)])
    concerned = [measure.level for finding in record.findings for measure in finding.measures]
    further = dict.fromkeys(level for level in [*concerned, *classes_by_share(record)] if level in record.task.outputs)
    return [str(label) for label in [*(needed | further)][: max(KEPT, len(needed))]]


def _own_classes(cases: pd.DataFrame) -> list[tuple[int | str, str]]:
    likeliest = cases.groupby(["model", "case"])["prediction"].idxmax()
    own = cases[cases.index.isin(likeliest) | (cases["observed"] == 1)]
    return list(zip(own["case"], own["label"], strict=True))
