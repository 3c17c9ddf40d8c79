"""Choose between local and served tables for a stage's map tasks."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, TypeVar

from mtcore.mapreduce.engine import Engine
from storage.fs import files
from storage.tables.table import Table
from storage.tables.tablet import open_tablet
from storage.tablet_servers.session import Session, tablet_servers

Mode = Literal["auto", "local", "served"]
Result = TypeVar("Result")
_MOST_TASKS_WORTH = 8  # of tables for each worker, of which it holds about a twentieth


class Serving:
    """How a stage's tasks reach its tables. A task must not hold tables that are `in_parts`."""

    def __init__(self, session: Session | None, in_parts: bool) -> None:
        self._session, self.in_parts = session, in_parts

    def wrap(self, function: Callable[..., Result]) -> Callable[..., Result]:
        """`function` as a task whose lookups go to the tablet servers, if there are any."""
        return self._session.wrap(function) if self._session else function

    def statistics(self) -> dict[str, Any]:
        if self._session is None:
            return {"tables": "local", "remote_lookups": 0}
        return {"tables": "served", **self._session.counts()}


@contextlib.contextmanager
def serve_tables(engine: Engine, tables: Sequence[Table], mode: Mode = "auto") -> Iterator[Serving]:
    """Enter before the engine's first task.

    "auto" serves tables that one task could not hold. Threads of one process gain nothing by it,
    and nor do workers that could hold only a trace of the tables between them. Packed pages come
    as fast from a local disk as from a server, which would only take memory from the tasks.
    """
    size = sum(table.memory_bytes for table in tables)
    large = mode != "local" and not engine.in_process and size > engine.task_bytes
    gains = large and size <= _MOST_TASKS_WORTH * engine.slots * engine.task_bytes
    if mode != "served" and (not gains or _is_packed_and_local(tables)):
        yield Serving(None, large)
        return
    engine.use_processes()
    logging.getLogger("mtflows").info("Serving %.0f MB of tables from the workers.", size / 1e6)
    with tablet_servers(engine.client, 2 * engine.task_bytes) as session:
        yield Serving(session, True)


def _is_packed_and_local(tables: Sequence[Table]) -> bool:
    largest = max(tables, key=lambda table: table.memory_bytes)
    return files.is_local(largest.url) and open_tablet(largest.tablets()[0]).is_packed
