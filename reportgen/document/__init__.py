"""Record → documents. Importing this package loads no drawing library."""

from pathlib import Path

# A wheel holds the templates inside the package, and a checkout beside it.
_PACKAGE = Path(__file__).parents[1]
TEMPLATES = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"
