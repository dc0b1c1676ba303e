"""Conversations: finding who speaks when, and keeping each person in their own stem."""
