"""The headline encoder."""
