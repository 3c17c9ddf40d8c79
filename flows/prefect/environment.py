"""Prefect's settings. It reads them from the environment once, as it is imported."""

import os
from pathlib import Path

_DEFAULTS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    # No flow uses a block, and to register them takes seconds.
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    # The terminal has the flow's own lines. Prefect's go to its server.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    # A server that Prefect started by itself would lack the guards of ours.
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
}


def set_defaults() -> None:
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)


def prefect_home() -> Path:
    """Where Prefect keeps its database, and so the history of runs."""
    home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect").expanduser()
    home.mkdir(parents=True, exist_ok=True)
    return home


def unpacked_ui() -> Path:
    """By default Prefect unpacks its UI beside its own code, which may be read-only."""
    return prefect_home() / "mtflows-ui"
