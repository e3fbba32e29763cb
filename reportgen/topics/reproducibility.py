"""Whether the model that was audited is the model that will run."""

from reportgen.errors import Irrelevant
from reportgen.formatting import number
from reportgen.record.schema import Finding, Measure, Record
from reportgen.topics.check import Check, Result, explained_models
from reportgen.topics.topic import Topic
from reportgen.topics.wording import likewise, sentences, subject_verb


def _version_mismatch(record: Record) -> Result:
    models = [model for model in explained_models(record) if model.saved_under]
    facts = [
        f"{model.label} was saved under {library} {saved} and ran under {running}"
        for model in models
        for library, (saved, running) in model.saved_under.items()
    ]
    if not facts:
        if not any(source.role == "model" and source.name for source in record.provenance.sources):
            raise Irrelevant("No model was read from a file.")
        return Result()
    finding = Finding(
        code=VERSION_MISMATCH.code,
        severity="warning",
        headline=facts[0] + likewise((model.label for model in models), [models[0].label]),
        message=f"{sentences(f'{fact}.' for fact in facts)} A model can predict differently under another version, "
        "without any error, so this audit may not describe the model in use.",
        advice="Run the audit under the versions that will serve the model.",
        models=tuple(model.label for model in models),
    )
    return Result([finding])


def _unstable(record: Record) -> Result:
    models, limit = explained_models(record), record.settings.limits.instability
    unstable = {model.label: model.instability for model in models if model.instability > limit}
    worst = max(model.instability for model in models)
    fact = f"{subject_verb(unstable, 'scores', 'score')} the same rows differently from one call to the next"
    finding = Finding(
        code=UNSTABLE.code,
        severity="warning",
        headline=fact,
        message=f"{fact}, by up to {number(worst, 2)} standard deviations of the predictions. One case can get "
        "different answers, the explanations carry this noise, and the audit cannot be repeated exactly.",
        advice="Switch off randomness at prediction time, such as dropout or sampling, or fix its seed.",
        models=tuple(unstable),
        value=worst,
        limit=limit,
        measures=tuple(Measure(quantity="instability", value=size, model=model) for model, size in unstable.items()),
    )
    return Result([finding] if unstable else [], worst, limit)


VERSION_MISMATCH = Check(
    "version-mismatch",
    "A model was saved under another version of its library",
    _version_mismatch,
    worst="warning",
    needs=(explained_models,),
    rank=60,
)
UNSTABLE = Check(
    "unstable-predictions",
    "The same rows score differently twice, beyond rounding",
    _unstable,
    worst="warning",
    needs=(explained_models,),
    ideals={"instability": 0},
    rank=50,
)
TOPIC = Topic(name="reproducibility", checks=(UNSTABLE, VERSION_MISMATCH))
