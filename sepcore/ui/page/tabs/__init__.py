"""Each tab has a module here."""
