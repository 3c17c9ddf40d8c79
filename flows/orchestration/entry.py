"""Where a deployment finds its flow: `flows.orchestration.entry.naive_bayes`, and so on."""

from prefect import Flow

from flows import commands
from flows.orchestration.flow import deployed_flow


def __getattr__(name: str) -> Flow:
    if name.replace("_", "-") not in commands.FLOWS:
        raise AttributeError(name)
    return deployed_flow(name.replace("_", "-"))
