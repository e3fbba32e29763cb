"""Counts, rates, amounts and quantiles: how often intervals hold, the true model warns, and a wrong level is found.

python -m benchmarks.levels [--runs N] [--clean N] [--planted N] [--first SEED]
"""

import argparse
from collections import Counter

import pandas as pd

from tests.simulation.levels import KINDS, coverage, false_alarms, found_levels


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="test sets for the intervals")
    parser.add_argument("--clean", type=int, default=60, help="audits of the true model")
    parser.add_argument("--planted", type=int, default=40, help="audits of each wrong level")
    parser.add_argument("--first", type=int, default=10_000, help="the first seed")
    options = parser.parse_args()
    for kind in KINDS:
        print(kind.name, flush=True)
        if options.runs:
            print("  Intervals that hold:", coverage(kind, options.runs, options.first).round(3).to_dict())
        alarms = [false_alarms(kind, options.first + at) for at in range(options.clean)]
        codes = Counter(code for each in alarms for code in each)
        print(f"  True models with a warning: {sum(map(bool, alarms))} of {options.clean}", dict(codes))
        found = pd.DataFrame([found_levels(kind, options.first + at) for at in range(options.planted)])
        print(f"  Wrong levels found, of {options.planted}:", found.sum().to_dict(), flush=True)


if __name__ == "__main__":
    main()
