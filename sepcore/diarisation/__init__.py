"""Diarisation: finding who speaks when.

recording ─► features ─► clustering ─► each speaker's activity ─► turns
"""
