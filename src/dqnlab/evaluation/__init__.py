"""Scoring models on test episodes."""
