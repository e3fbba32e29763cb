"""The command, run inside the test's process."""

import contextlib

from click.testing import CliRunner

from reportgen.cli import main


def reportgen_in(folder, *arguments, status=0, date=None):
    """What the command printed, once its exit status is known to be `status`."""
    with contextlib.chdir(folder):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), env={"SOURCE_DATE_EPOCH": date, "REPORTGEN_DEBUG": None}
        )
    assert result.exit_code == status, result.output
    assert not isinstance(result.exception, Exception)
    assert "fault of its own" not in result.output
    return result.output
