"""From files or objects to the Subject: every difference between libraries and formats is settled here."""
