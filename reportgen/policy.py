"""What an organisation demands of a model: the checks' limits, accepted findings and release gates."""

import msgspec


class Section(msgspec.Struct, frozen=True, kw_only=True):
    """A table of audit.toml."""


class Limits(Section, frozen=True, kw_only=True):
    """The values at which checks fire."""


class Acceptance(Section, frozen=True, kw_only=True):
    """A finding that the owner has weighed and accepted. It stays in the report and no longer fails a run."""

    code: str
    reason: str


class Require(Section, frozen=True, kw_only=True):
    """The release gates."""
