"""A store's volumes and settings, and their entry in fsspec's configuration."""

import json
import os
import re
import socket
from pathlib import Path
from typing import Any, NamedTuple

import fsspec.config

from storage.chunkfs.formats import FORMAT_VERSION
from storage.errors import InputError, UsageError, check_version
from storage.fs import files

PROTOCOL = "chunkfs"
STORE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
OPTION_PREFIX = "store-"

ACTIVE = "active"
# Still read, but given nothing new.
DRAINING = "draining"
# Was down while `repair` copied all that it held, so the store no longer depends on it.
EXCUSED = "excused"


def this_host() -> str:
    """The name by which volumes refer to this machine."""
    return os.environ.get("MTFLOWS_HOST") or socket.gethostname()


class VolumeSpec(NamedTuple):
    url: str
    host: str = ""
    path: str = ""
    """Where the volume lies on its own host, if it is quicker to reach there than by `url`."""
    state: str = ACTIVE


class StoreLayout(NamedTuple):
    """The volumes keep the current layout. A host's copy only has to lead to one of them."""

    name: str
    identity: str
    stamp: str
    replicas: int
    chunk_bytes: int
    volumes: tuple[VolumeSpec, ...]

    @property
    def key(self) -> str:
        return f"layout-{self.identity}-{self.stamp}"

    def to_dict(self) -> dict[str, Any]:
        volumes = [volume._asdict() for volume in self.volumes]
        return {"format": FORMAT_VERSION, **self._asdict(), "volumes": volumes}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "StoreLayout":
        check_version(f"The store {fields['name']}", fields["format"], FORMAT_VERSION)
        volumes = tuple(VolumeSpec(**volume) for volume in fields["volumes"])
        return cls(**{name: fields[name] for name in cls._fields})._replace(volumes=volumes)


def known_stores() -> dict[str, Any]:
    """This process's part of fsspec's configuration: a layout's fields for each store."""
    return fsspec.config.conf.setdefault(PROTOCOL, {})


def configuration_file(name: str) -> Path:
    folder = os.environ.get("FSSPEC_CONFIG_DIR", fsspec.config.conf_dir)
    return Path(folder, f"{PROTOCOL}-{name}.json")


def record_layout(layout: StoreLayout) -> None:
    """Make the store known to this process, and to later ones on this host."""
    options = {OPTION_PREFIX + layout.name: layout.to_dict()}
    # fsspec parses every .json file here on import, so a torn one would break all its users.
    text = json.dumps({PROTOCOL: options}, indent=2)
    files.write_bytes(str(configuration_file(layout.name)), text.encode(), durable=True)
    known_stores().update(options)


def find_layout(name: str, options: dict[str, Any] | None = None) -> StoreLayout:
    """The layout in a file system's options, in fsspec's configuration, or recorded since."""
    option, file = OPTION_PREFIX + name, configuration_file(name)
    fields = (options or {}).get(option) or known_stores().get(option)
    try:
        if fields is None and STORE_NAME.fullmatch(name) and file.exists():
            fields = known_stores()[option] = json.loads(file.read_bytes())[PROTOCOL][option]
        if fields is not None:
            return StoreLayout.from_dict(fields)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{file} does not describe a store ({error!r}). Delete it, and join the store again "
            f"with `mtflows store init {name} --volume URL`."
        ) from None
    raise UsageError(
        f"There is no store chunkfs://{name}/ in {file.parent}. Create it, or join it from this "
        f"host, with `mtflows store init {name} --volume URL ...`."
    )
