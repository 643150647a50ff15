"""Gymnasium environments, their physical parameters, and greedy episodes in them."""
