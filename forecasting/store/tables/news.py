"""Headlines and their encoders."""
