"""The speech networks: their data, their layers and their recipes."""
