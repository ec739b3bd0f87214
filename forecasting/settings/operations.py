"""The private server, schedules and alerts."""

from pydantic import BaseModel


class OperationsSettings(BaseModel):
    pass
