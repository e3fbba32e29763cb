"""Tables as templates see them."""

from collections.abc import Mapping

from reportgen.errors import suggest
from reportgen.record.tables import Row, Rows, Tables, rows_of


class TemplateTables:
    """`tables.metrics` gives Rows, which are empty for a table whose analysis did not run."""

    def __init__(self, tables: Tables, declared: Mapping[str, type[Row]], *, is_open: bool = False) -> None:
        """`is_open` says that an analysis of the user's did not run, so any name may be that of its table."""
        self._tables, self._declared, self._is_open = tables, declared, is_open

    def __getitem__(self, name: str) -> Rows[Row]:
        if name in self._declared:
            return self._tables.rows(self._declared[name])
        if name in self._tables:
            return rows_of(self._tables[name], Row)
        if self._is_open:
            return Rows()
        raise NameError(f"There is no table {name!r}. {suggest(name, [*self._declared, *self._tables])}")
