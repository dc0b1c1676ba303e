"""Training the bundled networks. docs/training.md explains the commands."""
