import os
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def lacking():
    """Call it with what is missing: the test skips on a developer's machine, and fails in CI."""
    return pytest.fail if os.environ.get("CI") == "true" else pytest.skip


@pytest.fixture(scope="session")
def shared(lacking):
    """The folder of public data sets and reference values, beside the checkout."""
    if not SHARED.is_dir():
        lacking("The folder ../shared, with public data and reference values, is not here.")
    return SHARED
