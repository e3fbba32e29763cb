"""How often the 95% intervals of metrics and of paired differences hold the truth.

The truth is each metric on a million independent rows of the same population.

python -m benchmarks.coverage [--runs N] [--resamples N] [--seed N] [--only ordinary|time|events]
"""

import argparse

from reportgen.stats import resampling
from tests.simulation.populations import FEW_EVENTS, IN_TIME, POPULATIONS, coverage

KINDS = {"ordinary": POPULATIONS, "time": IN_TIME, "events": FEW_EVENTS}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--resamples", type=int, default=400, help="an audit takes 2,000")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=KINDS)
    options = parser.parse_args()
    resampling.RESAMPLES = options.resamples
    print("| Population | Metrics: lowest | highest | Paired differences: lowest | highest |\n|---|---|---|---|---|")
    for population in KINDS[options.only] if options.only else sum(KINDS.values(), ()):
        table = coverage(population, options.runs, options.seed)
        ends = [
            f"{shares[name]:.1%} ({name})" for _, shares in table.items() for name in (shares.idxmin(), shares.idxmax())
        ]
        print(f"| {population.name} | {' | '.join(ends)} |", flush=True)


if __name__ == "__main__":
    main()
