import functools

import pytest

from tests.problems import audit


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """The report of a hard case, and a function from a suffix to its file. Each is made once."""

    @functools.cache
    def write(case):
        keywords, folder = case(), tmp_path_factory.mktemp(case.__name__)
        report = audit(target="y", effort="quick", features=list(keywords["data"].columns.drop("y")), **keywords)

        @functools.cache
        def file(suffix):
            report.save(folder / f"audit{suffix}")
            return folder / f"audit{suffix}"

        return report, file

    return write
