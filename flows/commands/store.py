"""Create, use and look after a replicated chunk store."""

import sys
from typing import TYPE_CHECKING, Annotated

from pydantic import ByteSize, Field

from flows.flags.base import POSITIONAL, Subcommand, ToolParameters
from flows.flags.store import StoreUrl

if TYPE_CHECKING:
    from storage.chunkfs.audit import Health

_VOLUME = "URL[,host=NAME][,path=FOLDER], where FOLDER is its place on that host."


class Init(ToolParameters):
    """Create chunkfs://NAME/, or join it from this host if the volumes hold it already."""

    name: Annotated[str, POSITIONAL] = Field(title="Name", description="The store's name.")
    volume: list[str] = Field(min_length=1, title="Volumes", description=_VOLUME)
    replicas: int | None = Field(
        None, title="Replicas", description="The volumes that keep each chunk. Default: 3."
    )
    chunk_size: ByteSize | None = Field(
        None, title="Chunk size", description="From 1KiB to 1GiB. Default: 64MiB."
    )


def init(parameters: Init) -> None:
    from storage.chunkfs.admin import create_store
    from storage.chunkfs.layout import configuration_file

    size = None if parameters.chunk_size is None else int(parameters.chunk_size)
    layout = create_store(parameters.name, parameters.volume, parameters.replicas, size)
    print(
        f"chunkfs://{layout.name}/ keeps {layout.replicas} replicas on {len(layout.volumes)} "
        f"volumes, in chunks of {layout.chunk_bytes:,} bytes. "
        f"It is recorded in {configuration_file(layout.name)}."
    )


class Copy(ToolParameters):
    """Copy a file, a folder or a glob's matches, as `cp -r` would."""

    # Not `Url`, which would drop the final slash that means "into this folder".
    source: Annotated[str, POSITIONAL] = Field(title="Source", description="A path or a URL.")
    destination: Annotated[str, POSITIONAL] = Field(
        title="Destination", description="A path or a URL. End a new folder with a slash."
    )


class Put(Copy):
    """Copy a file, a folder or a glob's matches into a store."""

    destination: Annotated[StoreUrl, POSITIONAL] = Field(
        title="Destination", description="chunkfs://NAME/PATH. End a new folder with a slash."
    )


class Get(Copy):
    """Copy a file, a folder or a glob's matches out of a store."""

    source: Annotated[StoreUrl, POSITIONAL] = Field(
        title="Source", description="chunkfs://NAME/PATH"
    )


def copy(parameters: Copy) -> None:
    from storage.chunkfs.transfer import copy_files

    count, size = copy_files(parameters.source, parameters.destination)
    print(f"Copied {count:,} file{'s' * (count != 1)}, {size:,} bytes.", file=sys.stderr)


class Place(ToolParameters):
    url: Annotated[StoreUrl, POSITIONAL] = Field(title="URL", description="chunkfs://NAME/PATH")


class List(Place):
    """List a folder, a file or a glob's matches: the size in bytes, a tab and the URL."""

    recursive: bool = Field(False, title="Recursive", description="List all the files below.")


def list_files(parameters: List) -> None:
    from storage.chunkfs.transfer import matches
    from storage.fs import files

    filesystem, _ = files.locate(parameters.url)
    for path in matches(parameters.url):
        if parameters.recursive:
            entries = filesystem.find(path, detail=True).values()
        else:
            entries = filesystem.ls(path)
        for entry in entries:
            size, end = (entry["size"], "") if entry["type"] == "file" else ("-", "/")
            print(f"{size}\tchunkfs://{entry['name']}{end}")


class Remove(Place):
    """Remove a file or a glob's matches. `gc` then frees their chunks."""

    recursive: bool = Field(False, title="Recursive", description="Remove folders too.")


def remove(parameters: Remove) -> None:
    from storage.chunkfs.transfer import remove_files

    remove_files(parameters.url, parameters.recursive)


class Append(Place):
    """Append standard input to a file as one record, whoever else appends meanwhile."""


def append(parameters: Append) -> None:
    import shutil

    from storage.fs import files

    filesystem, path = files.locate(parameters.url)
    with files.naming("append to", parameters.url), filesystem.open(path, "ab") as file:
        shutil.copyfileobj(sys.stdin.buffer, file)


class Locate(Place):
    """Print each chunk of a file: its first byte, its end, its hosts and its volumes."""


def locate(parameters: Locate) -> None:
    from storage.fs import files

    filesystem, path = files.locate(parameters.url)
    with files.naming("read", parameters.url):
        chunks = filesystem.locations(path)
    for chunk in chunks:
        print(chunk.start, chunk.stop, ",".join(chunk.hosts) or "-", *chunk.volumes, sep="\t")


def _report(health: "Health") -> int:
    print(*health.problems, *health.notes, health, sep="\n")
    return 0 if health.is_whole else 1


class Check(Place):
    """Verify the volumes, and every replica at or below the URL. Exits 1 unless all is whole."""


def fsck(parameters: Check) -> int:
    from storage.chunkfs import admin

    return _report(admin.fsck(parameters.url))


class Repair(Place):
    """Restore missing and corrupt replicas in the whole store. Exits 1 if a fault remains."""


def repair(parameters: Repair) -> int:
    from storage.chunkfs import admin

    return _report(admin.repair(parameters.url))


class Collect(Place):
    """Delete what no file of the store needs. It is safe beside running writers."""

    grace: float = Field(
        3600, ge=0, title="Grace", description="Spare what was written within so many seconds."
    )


def gc(parameters: Collect) -> None:
    from storage.chunkfs import admin

    collected = admin.gc(parameters.url, parameters.grace)
    print(*collected.notes, collected, sep="\n")


class Add(Place):
    """Add a volume. New files use it at once, and `rebalance` moves old ones there."""

    volume: str = Field(title="Volume", description=_VOLUME)


def add(parameters: Add) -> None:
    from storage.chunkfs import admin

    admin.add_volume(parameters.url, parameters.volume)


class Drain(Place):
    """Copy a volume's replicas to the others, and take it out of the store. It may be down."""

    volume: str = Field(title="Volume", description="Its URL.")
    force: bool = Field(False, title="Force", description="Take it out even if files are lost.")


def drain(parameters: Drain) -> int:
    from storage.chunkfs import admin

    return _report(admin.drain_volume(parameters.url, parameters.volume, parameters.force))


class Rebalance(Place):
    """Spread the replicas evenly over the volumes, and over as many hosts as there are."""


def rebalance(parameters: Rebalance) -> int:
    from storage.chunkfs import admin

    return _report(admin.rebalance(parameters.url))


SUBCOMMANDS = {
    "init": Subcommand(
        Init, init, "mtflows store init mt --volume /disk1/mt --volume /disk2/mt --volume /disk3/mt"
    ),
    "put": Subcommand(Put, copy, "mtflows store put train.de chunkfs://mt/corpus/"),
    "get": Subcommand(Get, copy, "mtflows store get chunkfs://mt/runs/de-en de-en"),
    "ls": Subcommand(List, list_files, "mtflows store ls chunkfs://mt/corpus"),
    "rm": Subcommand(Remove, remove, "mtflows store rm chunkfs://mt/runs/old --recursive"),
    "append": Subcommand(Append, append, "echo done | mtflows store append chunkfs://mt/log"),
    "locate": Subcommand(Locate, locate, "mtflows store locate chunkfs://mt/corpus/train.de"),
    "fsck": Subcommand(Check, fsck, "mtflows store fsck chunkfs://mt/"),
    "repair": Subcommand(Repair, repair, "mtflows store repair chunkfs://mt/"),
    "gc": Subcommand(Collect, gc, "mtflows store gc chunkfs://mt/"),
    "add": Subcommand(Add, add, "mtflows store add chunkfs://mt/ --volume /disk4/mt"),
    "drain": Subcommand(Drain, drain, "mtflows store drain chunkfs://mt/ --volume /disk1/mt"),
    "rebalance": Subcommand(Rebalance, rebalance, "mtflows store rebalance chunkfs://mt/"),
}
