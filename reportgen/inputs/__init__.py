"""From files or objects to the Subject: every difference between libraries and formats is settled here."""

from reportgen.inputs.assembly import label_sources, read_subject

__all__ = ["label_sources", "read_subject"]
