"""Reading the features and trying each model on them, until every model gets what it takes."""

from collections.abc import Mapping, Sequence

from reportgen.arrays import Ints
from reportgen.assembly.dataset import Dataset
from reportgen.assembly.features import Features, read_features
from reportgen.models.fitted import Fitted
from reportgen.models.probing.asking import ModelFailure
from reportgen.models.probing.bindings import Exactness, asked_for, bind
from reportgen.models.probing.fidelity import Unfaithful
from reportgen.models.probing.probes import Probe, probe
from reportgen.settings import Settings


def probe_models(
    models: Mapping[str, Fitted], dataset: Dataset, ids: Sequence[Ints], settings: Settings
) -> tuple[list[Probe], Features]:
    """Each model, once it gives its own answers, and the features that the models read between them.

    A function does not say what it reads. If it fails for want of a column that has a role, it gets that one too.
    """
    withheld, exactness = dict.fromkeys(models, dataset.roles), dict.fromkeys(models, Exactness())
    while True:
        bindings = [
            bind(label, fitted, dataset.test, withheld[label], exactness[label], settings)
            for label, fitted in models.items()
        ]
        features = read_features(bindings, dataset, ids, settings)
        try:
            return [probe(each, features.columns, dataset.tables, features.rows) for each in bindings], features
        except Unfaithful as found:
            exactness[found.label] = found.exactness
        except ModelFailure as failure:
            roles = withheld[failure.label]
            wanted = asked_for(str(failure.__cause__), roles)
            if not wanted or settings.features or models[failure.label].needs is not None:
                raise
            withheld[failure.label] = {name: role for name, role in roles.items() if name not in wanted}
