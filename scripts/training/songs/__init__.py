"""Builds the network for songs. pretrained/songs/README.md gives the data and the commands."""
