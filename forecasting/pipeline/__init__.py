"""The steps of a run, as plain functions that join the other packages."""
