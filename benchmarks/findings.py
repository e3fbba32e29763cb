"""On real data: how often competent models get a warning, and how often the cause of a planted fault is named.

python -m benchmarks.findings [--list development|held-out] [--part clean|faults] [--seeds N ...] [--every N]
"""

import argparse
import time
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import pandas as pd
from threadpoolctl import threadpool_limits

from tests.simulation.real_faults import FAULTS, NoBearing, planted, warnings_of
from tests.simulation.real_tables import LISTS, study_of


def measure(options, place, seed):
    """For one table: the warnings of both models and of the boosted one alone, the planted faults, and CPU seconds."""
    start, clean, rows = time.process_time(), {}, []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        study = study_of(LISTS[options.list][place], seed)
        if options.part != "faults":
            clean = {"both": warnings_of(study.audit()), "boosted": warnings_of(study.audit("boosted"))}
        chosen = [fault for fault in FAULTS if not options.faults or {fault.name, fault.code} & set(options.faults)]
        for fault in chosen[(place + seed) % options.every :: options.every] if options.part != "clean" else ():
            try:
                rows.append(planted(study, fault, seed))
            except NoBearing:
                continue
    return f"{study.table.name} ({seed})", clean, rows, time.process_time() - start


def print_clean(audits):
    for name, clean in audits.items():
        for models, findings in clean.items():
            for finding in findings:
                print(f"{name}, {models}: [{finding.code}] {finding.headline}")
    warned = sum(bool(clean["boosted"]) for clean in audits.values())
    codes = Counter(finding.code for clean in audits.values() for finding in clean["both"])
    print(f"\nBoosted models with any warning: {warned} of {len(audits)} ({warned / len(audits):.0%})")
    print(f"Warnings for each audit of two models: {codes.total() / len(audits):.2f}", dict(codes.most_common()))


def print_faults(rows):
    print("\nWhere the cause is not first, this is:", *rows.loc[~rows["first"], "story"], sep="\n")
    counts = rows.drop(columns="story").groupby("fault").sum()
    print(f"\n{counts.reindex([fault.name for fault in FAULTS if fault.name in counts.index]).to_string()}\n")
    shares = rows[["named", "first", "mentioned"]].mean()
    print(
        f"Of {len(rows)} faults, a warning names the cause in {shares['named']:.0%} and is first in "
        f"{shares['first']:.0%}. With notes, it is mentioned in {shares['mentioned']:.0%}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", choices=LISTS, default="development", help="set no limit by the held-out tables")
    parser.add_argument("--part", choices=["clean", "faults"], help="by default both")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="each gives other splits and faults")
    parser.add_argument("--tables", nargs="+", help="only those of these names")
    parser.add_argument("--faults", nargs="+", help="only those of these names or codes")
    parser.add_argument("--every", type=int, default=2, help="a table gets one in so many of the faults, in turn")
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()

    places = [at for at, table in enumerate(LISTS[options.list]) if not options.tables or table.name in options.tables]
    with ProcessPoolExecutor(options.processes) as pool:
        runs = [pool.submit(measure, options, place, seed) for seed in options.seeds for place in places]
        names, cleans, faults, seconds = zip(*(run.result() for run in runs), strict=True)
    if any(cleans):
        print_clean(dict(zip(names, cleans, strict=True)))
    if any(faults):
        print_faults(pd.DataFrame([row for rows in faults for row in rows]))
    print(f"{sum(seconds):.0f} CPU seconds")


if __name__ == "__main__":
    main()
