"""Models that split a song into vocals and backing, or into vocals, drums, bass and other."""
