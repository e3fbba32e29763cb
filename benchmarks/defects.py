"""Plant each defect in otherwise clean problems, and count how often it is found and how often clean ones warn.

python -m benchmarks.defects [--first SEED] [--planted N] [--clean N]
"""

import argparse
from collections import Counter

from tests.simulation.defects import DEFECTS, false_alarms, is_found, planted


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=120_000, help="the first seed")
    parser.add_argument("--planted", type=int, default=48, help="problems for each defect")
    parser.add_argument("--clean", type=int, default=480, help="clean problems")
    options = parser.parse_args()

    print("| Check | Planted defect | Found |\n|---|---|--:|")
    total = 0
    for defect in DEFECTS if options.planted else ():
        found = sum(is_found(defect, planted(defect, options.first + at)) for at in range(options.planted))
        total += found
        print(f"| `{defect.code}` | {defect.plant.__doc__} | {found} of {options.planted} |", flush=True)
    tried = options.planted * len(DEFECTS)
    print(f"| **All** | | **{total:,} of {tried:,} ({total / max(tried, 1):.1%})** |")

    alarms = [false_alarms(options.first + at) for at in range(options.clean)]
    warned, codes = sum(map(bool, alarms)), Counter(code for each in alarms for code in sorted(each))
    print(
        f"\nClean audits with any warning: {warned} of {options.clean} ({warned / max(options.clean, 1):.1%})",
        dict(codes),
    )


if __name__ == "__main__":
    main()
