"""The built-in checks. Findings of one severity are listed in this order."""

from reportgen.checks.base import Check

CHECKS: tuple[Check, ...] = ()
