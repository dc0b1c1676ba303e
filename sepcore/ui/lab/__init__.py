"""The lab runs the pipeline on a visitor's set-up, and builds the answer that the browser shows."""
