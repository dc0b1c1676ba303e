"""Training of the network behind the `neural` model. Only this folder needs PyTorch."""
