"""How often the 95% intervals of metrics and of paired differences hold the truth.

The truth is each metric on a million independent rows of the same population.

python -m benchmarks.coverage [--runs N] [--resamples N] [--seed N] [--only ordinary|time|events|classes]
"""

import argparse

from reportgen.stats import resampling
from tests.simulation.populations import FEW_EVENTS, IN_TIME, POPULATIONS, coverage
from tests.simulation.two_classes import BACK_TESTS, METRICS, TWO_CLASSES, is_marked

KINDS = {"ordinary": POPULATIONS, "time": IN_TIME, "events": FEW_EVENTS}


def two_classes(runs, seed):
    """Each cell has the metric and then the paired difference. The back-test gets a fifth as many runs."""
    print(f"| Population | {' | '.join(METRICS)} |\n|---|{'--:|' * len(METRICS)}")
    for population in TWO_CLASSES:
        shares = 100 * coverage(population, runs, seed).loc[METRICS].to_numpy()
        print(f"| {population.name} | {' | '.join(f'{one:.1f} / {pair:.1f}' for one, pair in shares)} |", flush=True)
    print("\n| Test rows | Audits with a marked band |\n|---|--:|")
    for name, options in BACK_TESTS.items():
        print(f"| {name} | {sum(is_marked(seed + at, **options) for at in range(runs // 5))} of {runs // 5} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--resamples", type=int, default=400, help="an audit takes 2,000")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=[*KINDS, "classes"], help="classes: each metric of two, and the back-test")
    options = parser.parse_args()
    resampling.RESAMPLES = options.resamples
    if options.only == "classes":
        two_classes(options.runs, options.seed)
        return
    print("| Population | Metrics: lowest | highest | Paired differences: lowest | highest |\n|---|---|---|---|---|")
    for population in KINDS[options.only] if options.only else sum(KINDS.values(), ()):
        table = coverage(population, options.runs, options.seed)
        ends = [
            f"{shares[name]:.1%} ({name})" for _, shares in table.items() for name in (shares.idxmin(), shares.idxmax())
        ]
        print(f"| {population.name} | {' | '.join(ends)} |", flush=True)


if __name__ == "__main__":
    main()
