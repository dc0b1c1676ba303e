"""Fitting and measuring the estimator of SDR: python -m scripts.blind"""
