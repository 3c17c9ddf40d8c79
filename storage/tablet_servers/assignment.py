"""Which server holds which tablet: evenly by size, and near its chunks where that costs little."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Placement(NamedTuple):
    """What is known of a tablet: its bytes in memory, and the share of them on each host."""

    url: str
    size: int
    hosts: Mapping[str, float]


class Assignment:
    """A tablet gets its server when it is first asked for, so unused tablets cost nothing."""

    def __init__(self) -> None:
        self.owners: dict[str, str] = {}
        self.loads: dict[str, int] = {}
        self._names: dict[str, frozenset[str]] = {}
        self._tablets: dict[str, Placement] = {}

    def assign(self, tablets: Iterable[Placement]) -> None:
        """Give a server to each tablet that has none, the largest first."""
        for tablet in sorted(tablets, key=lambda tablet: (-tablet.size, tablet.url)):
            if self.loads and tablet.url not in self.owners:
                self._tablets[tablet.url] = tablet
                self._give(tablet, min(self.loads, key=lambda server: self._cost(tablet, server)))

    def add_server(self, server: str, host_names: Iterable[str]) -> dict[str, list[str]]:
        """Move a share of the tablets to a new server. Returns those that each other one lost."""
        self._names[server] = frozenset(host_names)
        self.loads.setdefault(server, 0)
        share = sum(self.loads.values()) / len(self.loads)

        def gain(tablet: Placement) -> tuple[float, int]:
            owner = self.owners[tablet.url]
            return self._nearness(tablet, server) - self._nearness(tablet, owner), tablet.size

        offers: dict[str, list[Placement]] = {}
        for tablet in sorted(self._tablets.values(), key=gain):
            offers.setdefault(self.owners[tablet.url], []).append(tablet)
        lost: dict[str, list[str]] = {}
        while offers and self.loads[server] < share:
            owner = max(offers, key=self.loads.__getitem__)
            tablet = offers[owner].pop()
            if not offers[owner]:
                del offers[owner]
            if self.loads[server] + tablet.size < self.loads[owner]:
                self.loads[owner] -= tablet.size
                self._give(tablet, server)
                lost.setdefault(owner, []).append(tablet.url)
        return lost

    def remove_server(self, server: str) -> None:
        if server in self.loads:
            del self.loads[server], self._names[server]
            orphans = [url for url, owner in self.owners.items() if owner == server]
            for url in orphans:
                del self.owners[url]
            self.assign([self._tablets.pop(url) for url in orphans])

    def clear(self) -> None:
        """Forget the tablets, and keep the servers."""
        self.owners.clear()
        self._tablets.clear()
        self.loads = dict.fromkeys(self.loads, 0)

    def _give(self, tablet: Placement, server: str) -> None:
        self.owners[tablet.url] = server
        self.loads[server] += tablet.size

    def _cost(self, tablet: Placement, server: str) -> float:
        """A server beside all the chunks wins until it leads another by two such tablets."""
        return self.loads[server] - 2 * tablet.size * self._nearness(tablet, server)

    def _nearness(self, tablet: Placement, server: str) -> float:
        return max(tablet.hosts.get(name, 0.0) for name in self._names[server])
