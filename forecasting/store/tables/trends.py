"""Search interest."""
