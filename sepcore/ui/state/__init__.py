"""The state is what a visitor has and what they ask for. What is in effect is derived from it."""
