"""Pure checks and repairs between a source and the store."""
