"""The audit's document: what its templates may see of the record, and which figures it has."""

from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from reportgen.document.document import Document
from reportgen.document.rows import TemplateTables, excerpt
from reportgen.drawing.pool import Drawing, Studio
from reportgen.record.codec import encode
from reportgen.record.schema import HIGHER_IS_BETTER, MATERIAL_DIVERGENCE, MISSING, OTHERS, POOLED, Record
from reportgen.topics.view import MOST, Scene


def compose(record: Record, templates: Path | None, jobs: int | None) -> Document:
    scene = Scene(record)
    studio = Studio(partial(_drawings, scene), jobs)
    return Document("audit", context(scene), encode(record, "audit"), record.provenance.date, studio, templates)


def _drawings(scene: Scene) -> dict[str, Drawing]:
    from reportgen.document.figure_topics import TOPICS

    drawings: dict[str, Drawing] = {}
    for topic, listed in TOPICS.items():
        try:
            drawings.update(listed(scene) if scene.record.shows(topic) else ())
        except Exception as error:  # The topic's section shows this in place of the figures that were not listed.
            drawings[f"unlisted:{topic}"] = partial(_fail, error)
    return drawings


def _fail(error: Exception) -> NoReturn:
    raise error


def context(scene: Scene) -> dict[str, Any]:
    """Every field of the record under its own name, with the tables made safe, and what the figures chose to show."""
    record = scene.record
    return {name: getattr(record, name) for name in record.__struct_fields__} | {
        "tables": TemplateTables(scene.tables),
        "excerpt": lambda name, rows, columns: excerpt(scene.tables, name, rows, columns),
        "about": record.settings.about,
        "changed_settings": record.settings.changed(),
        "test_rows": record.source("data"),
        "training_rows": record.source("train"),
        "unchecked": [check for check in record.checks if check.status == "skipped" and check.relevant],
        "failures": record.failures,
        "flagged_by": lambda code: {label for each in record.findings if each.code == code for label in each.models},
        "shows": record.shows,
        "words": scene.words,
        "ranked": scene.ranked,
        "explained": scene.explained,
        "shown_classes": scene.labels,
        "class_of": scene.class_of,
        "group_class": scene.group_class,
        "profile_sheets": scene.profile_sheets,
        "inert_features": scene.inert_features,
        "parting_features": scene.parting_features,
        "shapley_sheets": scene.shapley_sheets,
        "shapley_features": scene.shapley_features,
        "surface_pairs": scene.surface_pairs,
        "most": MOST,
        "main_metrics": ["auc", "log_loss", "accuracy"] if record.task.classes else ["rmse", "mae", "r2"],
        "higher_is_better": HIGHER_IS_BETTER,
        "MATERIAL_DIVERGENCE": MATERIAL_DIVERGENCE,
        "MISSING": MISSING,
        "OTHERS": OTHERS,
        "POOLED": POOLED,
    }
