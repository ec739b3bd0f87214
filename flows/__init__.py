"""Entry points: Prefect flows and the `forecast` command."""
