"""The one place where the release's number stands."""

VERSION = "0.1.0"
