"""Whether a regression's predictions lie on the scale that the user stated."""

import numpy as np

from reportgen.arrays import Floats
from reportgen.assembly.target import in_domain
from reportgen.errors import InputError
from reportgen.formatting import number
from reportgen.tasks.transforms import TRANSFORMS


def refuse_other_scale(who: str, predicted: Floats, target: Floats, stated: str | None, *, insisted: bool) -> None:
    """Predictions that miss the target altogether on the stated scale, and fit it on another, reveal a slip."""
    if not (better := _better_scale(predicted, target, stated)):
        return
    typical, observed = float(np.median(predicted)), float(np.median(target))
    may_be_bad = abs(observed) / 10 < abs(typical) < abs(observed) * 10
    if may_be_bad and insisted:
        return
    advice = {
        "none": "the target itself: drop --target-transform",
        "log10": "its logarithm: pass --target-transform log10",
    }.get(better, "its logarithm: pass --target-transform log or log1p, whichever it was fitted on")
    raise InputError(
        f"{who} predicts about {number(typical)} where the target{f' under {stated}' if stated else ''} is "
        f"about {number(observed)}. It fits {advice}. Where models differ in scale, give a function that converts "
        f"the predictions.{' If it really is that far off, pass --task regression.' if may_be_bad else ''}"
    )


def _better_scale(predicted: Floats, target: Floats, stated: str | None) -> str | None:
    """The transform, or "none", under which predictions that are worse than a constant would be plainly right."""

    def unexplained(values: Floats) -> float:
        return float(np.mean((values - predicted) ** 2) / values.var())

    if len(target) < 8 or not predicted.std() > 0 or not target.std() > 0 or unexplained(target) <= 1:
        return None
    own = TRANSFORMS[stated].inverse(target) if stated else target
    scales = {name: pair[0](own) for name, pair in TRANSFORMS.items() if in_domain(name, own).all()}
    apart = {name: each for name, each in (scales | {"none": own}).items() if not 0.5 < each.std() / target.std() < 2}
    best = min(
        (name for name in apart if apart[name].std() > 0), key=lambda name: unexplained(apart[name]), default=None
    )
    if best is None or np.corrcoef(apart[best], predicted)[0, 1] < 0.1:
        return None
    low, high = np.quantile(target, [0.05, 0.95])
    return best if unexplained(apart[best]) < (0.5 if low <= np.median(predicted) <= high else 1.25) else None
