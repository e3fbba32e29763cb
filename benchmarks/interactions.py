"""How far sampled H statistics lie from those of the whole table, under both designs.

uv run --with tabulate python -m benchmarks.interactions
"""

from benchmarks.timing import show
from tests.simulation.interactions import FUNCTIONS, errors

if __name__ == "__main__":
    rows = [
        {"Function": name, "Weights": uneven, **errors(name, 300, uneven)} for uneven in (0, 1) for name in FUNCTIONS
    ]
    show("Root mean squared error, as a percentage of the pair's joint effect", rows)
