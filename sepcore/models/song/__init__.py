"""Songs: vocals and backing, or vocals, drums, bass and other."""
