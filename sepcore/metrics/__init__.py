"""Scoring stems against their true sources: one mixture, or a whole data set."""

from sepcore.metrics.scores import MEASURES, Scores, evaluate

__all__ = ["MEASURES", "Scores", "evaluate"]
