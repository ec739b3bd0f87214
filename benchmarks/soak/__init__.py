"""Many nights in a row, with faults injected and the invariants checked after each."""
