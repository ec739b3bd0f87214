"""Errors of past forecasts."""
