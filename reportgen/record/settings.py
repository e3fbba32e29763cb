"""The settings as a record keeps them: the same names and shapes, with no default, bound, choice or validation.

Those belong to the release that takes the settings in. Another release must read them as they were.
"""

import operator
from functools import reduce
from types import UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from reportgen.policy import Section
from reportgen.settings import Settings

# These are written into a style sheet, which a forged record must not add to.
_STYLES = dict.fromkeys(("accent", "paper"), Annotated[str, msgspec.Meta(pattern=r"^#?\w+\Z")] | None)


def stored_type(kind: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return stored_type(arguments[0])
    if origin in (Literal, Union, UnionType):
        return reduce(operator.or_, map(type if origin is Literal else stored_type, arguments))
    if origin:
        return origin[tuple(map(stored_type, arguments))]
    if not (isinstance(kind, type) and issubclass(kind, Section)):
        return kind
    fields = [(each.name, _STYLES.get(each.name) or stored_type(each.type)) for each in msgspec.structs.fields(kind)]
    stored = msgspec.defstruct(f"Stored{kind.__name__}", fields, module=__name__, frozen=True, kw_only=True)
    return globals().setdefault(stored.__name__, stored)  # Where pickle will look for it.


if TYPE_CHECKING:
    StoredSettings = Settings
else:
    StoredSettings = stored_type(Settings)
