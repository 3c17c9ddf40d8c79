"""The hosts that store a tablet, where its file system can say."""

from collections import Counter

from storage.fs import files


def host_shares(url: str) -> dict[str, float]:
    """For each host, the share of the folder's bytes that it has a copy of."""
    filesystem, path = files.locate(url)
    if not hasattr(filesystem, "locations"):
        return {}
    stored: Counter[str] = Counter()
    total = 0
    for name in filesystem.find(path):
        for chunk in filesystem.locations(name):
            total += chunk.stop - chunk.start
            stored.update(dict.fromkeys(filter(None, chunk.hosts), chunk.stop - chunk.start))
    return {host: size / total for host, size in stored.items() if size}
