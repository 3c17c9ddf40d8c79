import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mtflows import CellTable, Family, tablet_servers
from storage.tablet_servers.assignment import Assignment, Placement
from tests.cluster import Cluster, wait_until


@given(st.lists(st.integers(1, 100), min_size=1, max_size=60), st.integers(2, 6))
def test_servers_stay_within_one_tablet_of_an_even_share(sizes, servers):
    assignment = Assignment()
    for server in range(servers):
        assignment.add_server(f"s{server}", ["host"])
    assignment.assign(Placement(f"t{at}", size, {}) for at, size in enumerate(sizes))
    for change in (
        lambda: assignment.add_server("new", ["host"]),
        lambda: assignment.remove_server("s0"),
    ):
        change()
        loads = assignment.loads
        assert len(assignment.owners) == len(sizes) and sum(loads.values()) == sum(sizes)
        assert max(loads.values()) <= sum(sizes) / len(loads) + 2 * max(sizes)
    assert set(assignment.owners.values()) <= assignment.loads.keys()


def test_a_tablet_goes_to_the_host_of_its_chunks():
    assignment = Assignment()
    for host in "ab":
        assignment.add_server(f"on {host}", [host])
    assignment.assign(Placement(f"t{at}", 10, {host: 1.0}) for at, host in enumerate("bbaa"))
    assert [assignment.owners[f"t{at}"] for at in range(4)] == ["on b", "on b", "on a", "on a"]


def test_lookups_go_on_while_servers_come_and_go(tmp_path):
    rows = [b"%05d" % number for number in range(2000)]
    values = [np.random.default_rng(number).bytes(100) for number in range(2000)]
    families = {"f": Family(in_memory=True)}
    with CellTable.create(tmp_path / "table", families, tablet_bytes=20_000) as table:
        table.put_many(rows, "f", "c", values)
    table = CellTable.open(tmp_path / "table")

    def loads():
        return client.run_on_scheduler(
            lambda dask_scheduler: dask_scheduler.plugins["mtflows-tablet-master"].assignment.loads
        )

    with (
        Cluster(tmp_path / "cluster", workers=1) as cluster,
        cluster.client() as client,
        tablet_servers(client) as session,
    ):
        assert table.get_many(rows, "f", "c") == values
        cluster.add_worker()
        wait_until(lambda: len(loads()) == 2)
        assert min(loads().values()) > 0.7 * max(loads().values())
        assert table.get_many(rows, "f", "c") == values
        cluster.workers[0].kill()
        assert [cell.value for cell in table.scan()] == values
        assert len(loads()) == 1 and session.counts()["remote_lookups"] >= 4000
