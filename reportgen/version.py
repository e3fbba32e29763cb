"""The one place where the release's number stands."""

VERSION = "0.2.0"
