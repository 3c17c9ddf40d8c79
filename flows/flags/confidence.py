"""The parameter that every command which translates files has for doubtful translations."""

from pydantic import Field

from flows.flags.base import ToolParameters


class ConfidenceParameters(ToolParameters):
    min_confidence: float = Field(
        0,
        ge=0,
        le=100,
        title="Least confidence",
        description="From 0 to 100. Leave a message with less confidence for a person.",
    )
