"""Each module here is one thing that the page offers besides separating."""
