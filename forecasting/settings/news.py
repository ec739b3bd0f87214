"""Headlines and their encoder."""

from pydantic import BaseModel


class NewsSettings(BaseModel):
    pass
