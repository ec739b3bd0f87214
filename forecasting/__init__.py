"""The work behind the flows. Imports neither `flows` nor Prefect."""
