"""How often a diff calls an equally good release worse, and how often it finds one that is.

python -m benchmarks.diffs [--releases N]
"""

import argparse

from tests.simulation.releases import SCENARIOS, detections, false_alarms


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--releases", type=int, default=48)
    releases = parser.parse_args().releases
    print("| Releases | Headline falls | Anything is listed | A standing warning is worse | The worse model is found |")
    print("|---|--:|--:|--:|--:|")
    for scenario in SCENARIOS:
        shares = [f"{share:.1%}" for share in false_alarms(scenario, releases).values()]
        found = detections(scenario, releases // 4)["headline"]
        print(f"| {scenario.name} | {' | '.join(shares)} | {found:.0%} |", flush=True)


if __name__ == "__main__":
    main()
