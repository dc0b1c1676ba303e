"""Trained sources: what one is, its file, training, the bundled ones, examples and mixing."""
