"""Losses, coverage and comparisons."""
