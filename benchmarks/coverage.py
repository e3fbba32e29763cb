"""How often the 95% intervals of metrics and of paired differences hold the truth, at 1,000 test rows.

The truth is each metric on four million rows of the same population, by scikit-learn.

python -m benchmarks.coverage [--runs N] [--seed N]
"""

import argparse

from tests.simulation.populations import POPULATIONS, coverage


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("| Population | Metrics: lowest | highest | Paired differences: lowest | highest |\n|---|---|---|---|---|")
    for population in POPULATIONS:
        table = coverage(population, options.runs, options.seed)
        ends = [
            f"{shares[name]:.1%} ({name})" for _, shares in table.items() for name in (shares.idxmin(), shares.idxmax())
        ]
        print(f"| {population.name} | {' | '.join(ends)} |", flush=True)


if __name__ == "__main__":
    main()
