"""Models and clean tables, put together as a Subject."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from reportgen.engines.base import Predictor
from reportgen.errors import InputError
from reportgen.inputs.digests import file_digest
from reportgen.record import ModelInfo, Source
from reportgen.settings import Settings
from reportgen.subject import FEWEST_ROWS, Feature, Model, Split, Subject
from reportgen.tasks import TRANSFORMS, Binary, Multiclass, Regression


def label_sources(specs: Sequence[str]) -> dict[str, str]:
    return dict(spec.split("=", 1) if "=" in spec else (Path(spec).stem, spec) for spec in specs)


def read_subject(
    models: Any,
    data: Any,
    target: Any,
    *,
    train: Any = None,
    predictions: Any = None,
    settings: Settings,
    trust: bool = False,
    workers: Any = None,
) -> Subject:
    from reportgen.engines import choose_engine

    sources, fitted, frames = [], {}, {}
    for label, model in (
        models if isinstance(models, Mapping) else {} if models is None else {"model": models}
    ).items():
        if isinstance(model, str | os.PathLike):
            if not trust:
                raise InputError(f"{Path(model).name} runs code when opened. Pass --trust if you trust it.")
            sources.append(Source(role="model", label=label, name=Path(model).name, sha256=file_digest(model)))
            model = joblib.load(model)
        fitted[label] = model
    for name, table in {"test": data, "train": train}.items():
        if isinstance(table, str | os.PathLike):
            table = pd.read_parquet(table) if str(table).endswith(".parquet") else pd.read_csv(table)
        if table is not None:
            frames[name] = table
            digest = hashlib.sha256(pd.util.hash_pandas_object(table).to_numpy().tobytes()).hexdigest()
            sources.append(Source(role="data" if name == "test" else "train", sha256=digest, rows=len(table)))
    if not isinstance(target, str):
        frames["test"], target = frames["test"].assign(target=np.asarray(target)), "target"
    test, both = frames["test"], pd.concat(frames.values(), ignore_index=True)
    scored = predictions if isinstance(predictions, Mapping) else {predictions: predictions} if predictions else {}
    scored = {label: [c] if isinstance(c, str) else list(c) for label, c in scored.items()}
    roles = dict.fromkeys(settings.groups, "group") | {c: "scores" for cs in scored.values() for c in cs}
    roles |= {settings.time: "time", settings.id: "id", settings.weight: "weight", target: "target"}
    default = list(settings.features) or [c for c in test if c not in roles]
    reads = {label: list(getattr(model, "feature_names_in_", default)) for label, model in fitted.items()}
    names = [c for c in test if any(c in r for r in reads.values() or [default])]
    originals = {}

    def encode(name: str) -> tuple[Feature, Any]:
        column = both[name]
        if name == settings.time and column.dtype.kind not in "iuf":
            days = (pd.to_datetime(column) - pd.Timestamp(0)) / pd.Timedelta(days=1)
            return Feature(name, "date"), days.to_numpy(float)
        if column.dtype.kind in "iuf":
            return Feature(name, "numeric", whole=bool((column.dropna() % 1 == 0).all())), column.to_numpy(float)
        codes, levels = pd.factorize(column, sort=True)
        originals[name] = np.array([*levels, np.nan], dtype=object)
        counts = np.bincount(codes[: len(test)] + 1)[1:]
        named = frozenset(np.flatnonzero(counts >= FEWEST_ROWS).tolist())
        return Feature(name, "categorical", tuple(map(str, levels)), named), np.where(codes < 0, np.nan, codes)

    encoded = {name: encode(name) for name in [*names, *settings.groups, *filter(None, [settings.time])]}
    features = tuple(encoded[name][0] for name in names)
    matrix = np.column_stack([encoded[name][1] for name in names])
    task: Any
    if (
        settings.task == "classification"
        or both[target].dtype.kind not in "iuf"
        or any(hasattr(m, "classes_") for m in fitted.values())
        or (settings.task is None and both[target].nunique() == 2)
    ):
        classes = sorted(both[target].unique(), key=lambda c: (str(c) == str(settings.positive), c))
        task = (Binary if len(classes) == 2 else Multiclass)(target, tuple(map(str, classes)))
        y = pd.Index(classes).get_indexer(both[target]).astype(float)
        outputs = tuple(sorted(classes).index(c) for c in classes[-task.outputs :])
    else:
        task, outputs = Regression(target, transform=settings.target_transform), ()
        y = both[target].to_numpy(float)
        y = TRANSFORMS[task.transform][0](y) if task.transform else y
    spans = {"test": slice(len(test)), "train": slice(len(test), None)}
    rows = {name: np.asfortranarray(matrix[spans[name]]) for name in frames}

    def build(label: str, model: Any) -> Model:
        columns = tuple(names.index(name) for name in reads[label])

        def to_input(x: Any) -> Any:
            frame = pd.DataFrame(
                {
                    names[j]: originals[names[j]][np.nan_to_num(x[:, j], nan=-1).astype(int)]
                    if names[j] in originals
                    else x[:, j]
                    for j in columns
                }
            ).infer_objects()
            return frame if hasattr(model, "feature_names_in_") or callable(model) else frame.to_numpy()

        def call(x: Any) -> Any:
            out = np.asarray(getattr(model, "predict_proba" if outputs else "predict", model)(x), float)
            out = out.reshape(len(x), -1)
            if outputs and out.shape[1] == 1:
                out = np.column_stack([1 - out, out])
            return out[:, outputs] if outputs else out

        levels = tuple(len(f.levels) for f in features)
        engine = choose_engine(Predictor(label, model, columns, levels, to_input, call, outputs), rows["test"], workers)
        final = model.steps[-1][1] if hasattr(model, "steps") else model
        info = ModelInfo(
            label=label,
            family=type(final).__name__,
            features=tuple(reads[label]),
            engine=engine.name,
            cutoff=(settings.cutoff or 0.5) if len(outputs) == 1 else None,
        )
        return Model(info, columns, engine)

    built = [build(label, model) for label, model in fitted.items()]
    built += [Model(ModelInfo(label=label, family="scores", cutoff=settings.cutoff)) for label in scored]
    weights = both[settings.weight].to_numpy(float) if settings.weight else np.ones(len(both))
    ids = pd.factorize(both[settings.id])[0] if settings.id else None
    splits = {
        name: Split(
            name,
            rows[name],
            y[span],
            weights[span],
            np.arange(len(frames[name])),
            {m.label: m.engine.predict(rows[name]) for m in built if m.engine}
            | {label: frames[name][c].to_numpy(float) for label, c in scored.items() if c[0] in frames[name]},
            None if ids is None else ids[span],
            encoded[settings.time][1][span] if settings.time else None,
            {g: encoded[g][1][span] for g in settings.groups},
        )
        for name, span in spans.items()
        if name in frames
    }
    return Subject(
        task,
        features,
        tuple(built),
        splits["test"],
        splits.get("train"),
        settings,
        tuple(sources),
        {c: roles.get(c, "feature" if c in names else "unused") for c in test},
        tuple(encoded[g][0] for g in settings.groups),
        encoded[settings.time][0] if settings.time else None,
        None if settings.favourable is None else task.classes.index(str(settings.favourable)),
        tuple(c for c in settings.cases if isinstance(c, int)),
        {
            names.index(n): np.array(
                [features[names.index(n)].levels.index(str(v)) if n in originals else v for v in g], float
            )
            for n, g in settings.grids.items()
        },
    )
