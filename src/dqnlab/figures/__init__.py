"""Figures, each with its caption."""
