"""Diarisation: finding who speaks when."""
