"""Running the stages on a mixture, and building an answer."""
