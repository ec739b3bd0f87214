"""Pure functions from stored inputs to arrays, one module per input."""
