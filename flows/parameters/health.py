"""The parameters of `health`."""

from typing import ClassVar

from pydantic import Field

from flows.parameters.base import FlowParameters, Url
from flows.parameters.store import StoreUrl


class Parameters(FlowParameters):
    """Check a chunk store, and mend it if asked. The run fails unless the store ends whole."""

    # The report may lie in the store, which is not to be written before it is repaired.
    claims_output: ClassVar[bool] = False

    store: StoreUrl = Field(title="Store", description="chunkfs://NAME/")
    repair: bool = Field(False, title="Repair", description="Restore missing and corrupt replicas.")
    gc: bool = Field(False, title="Collect garbage", description="Delete what no file needs.")
    grace: float = Field(
        3600, ge=0, title="Grace", description="gc spares what was written within so many seconds."
    )
    out: Url | None = Field(  # type: ignore[assignment]
        None, title="Report", description="Keep the findings here, for export and inspect."
    )


EXAMPLE = "mtflows health --store chunkfs://mt/ --repair --gc"
