import pytest

from reportgen.runtime.workers import open_workers


@pytest.fixture(scope="module")
def workers():
    with open_workers(2) as opened:
        yield opened
