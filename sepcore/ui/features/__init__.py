"""What the page offers beside separating."""
