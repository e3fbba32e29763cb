"""How often the 95% intervals of metrics and of paired differences hold the truth, at 1,000 test rows.

The truth is each metric on four million rows of the same population, by scikit-learn.

python -m benchmarks.coverage [--runs N] [--seed N] [--two-classes]
"""

import argparse

from tests.simulation.populations import POPULATIONS, coverage
from tests.simulation.two_classes import BACK_TESTS, METRICS, TWO_CLASSES, is_marked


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
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--two-classes", action="store_true", help="each of their metrics, and the back-test")
    options = parser.parse_args()
    if options.two_classes:
        return two_classes(options.runs, options.seed)
    print("| Population | Metrics: lowest | highest | Paired differences: lowest | highest |\n|---|---|---|---|---|")
    for population in POPULATIONS:
        table = coverage(population, options.runs, options.seed)
        ends = [
            f"{shares[name]:.1%} ({name})" for _, shares in table.items() for name in (shares.idxmin(), shares.idxmax())
        ]
        print(f"| {population.name} | {' | '.join(ends)} |", flush=True)


if __name__ == "__main__":
    main()
