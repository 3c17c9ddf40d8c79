"""Creates a store, and changes its volumes."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from fsspec.core import split_protocol

from storage.chunkfs.audit import Health
from storage.chunkfs.errors import UnavailableError
from storage.chunkfs.formats import BLOCK_BYTES, CHUNKS, NAMES, TEMPORARY, new_stamp, unseal
from storage.chunkfs.layout import (
    ACTIVE,
    DRAINING,
    OPTION_PREFIX,
    PROTOCOL,
    STORE_NAME,
    StoreLayout,
    VolumeSpec,
    configuration_file,
    find_layout,
    known_stores,
    record_layout,
)
from storage.chunkfs.repair import publish_layout, rebalance, with_state
from storage.chunkfs.replicas import Store, Survey
from storage.chunkfs.volume import Volume, open_volume
from storage.errors import UsageError

DEFAULT_REPLICAS = 3
DEFAULT_CHUNK_BYTES = 64 << 20
# A writer holds two chunks in memory.
MIN_CHUNK_BYTES, MAX_CHUNK_BYTES = 1 << 10, 1 << 30


def parse_volume(text: str) -> VolumeSpec:
    """Read `URL[,host=NAME][,path=FOLDER]`."""
    url, options = text, {}
    while (option := url.rpartition(",")[2].partition("="))[0] in ("host", "path") and option[1]:
        url, options[option[0]] = url.rpartition(",")[0], option[2]
    protocol, path = split_protocol(url)
    if not path:
        raise UsageError("A volume is written as URL[,host=NAME][,path=FOLDER].")
    if protocol in (None, "file", "local"):
        url = os.path.abspath(os.path.expanduser(path))
    elif protocol == PROTOCOL:
        raise UsageError("A volume cannot lie in a chunk store.")
    elif urlsplit(url).password or urlsplit(url).query:
        raise UsageError(
            "A volume's URL is copied to every volume, so it cannot hold a password or options. "
            f"Put them in fsspec's configuration for {protocol}."
        )
    if "path" in options and not (options.get("host") and os.path.isabs(options["path"])):
        raise UsageError(f"The path of volume {url} must be absolute, and needs its host=NAME.")
    return VolumeSpec(url.rstrip("/") or "/", **options)


def create_store(
    name: str,
    volumes: Sequence[str | os.PathLike[str]],
    replicas: int | None = None,
    chunk_bytes: int | None = None,
) -> StoreLayout:
    """Create `chunkfs://name/`. If the volumes hold it already, make it known to this host."""
    if not STORE_NAME.fullmatch(name):
        raise UsageError(f"{name!r} cannot name a store. Use letters, digits, '.', '_' and '-'.")
    specs = [parse_volume(os.fspath(volume)) for volume in volumes]
    _require_apart(specs)
    opened = [open_volume(spec) for spec in specs]
    held = {volume: layout for volume in opened if (layout := _layout_on(volume))}
    for volume, layout in held.items():
        if layout.name != name or layout.identity != next(iter(held.values())).identity:
            raise UsageError(
                f"{volume.url} is a volume of another store, chunkfs://{layout.name}/."
            )
    layout = max(held.values(), key=lambda layout: layout.stamp, default=None)
    _require_name_free(name, layout)
    if layout:
        layout = Survey(Store(layout), tolerant=True).layout
        _require_same(layout, specs, replicas, chunk_bytes)
    else:
        layout = _format(name, opened, replicas, chunk_bytes)
    record_layout(layout)
    return layout


def _format(
    name: str, volumes: list[Volume], replicas: int | None, size: int | None
) -> StoreLayout:
    replicas = DEFAULT_REPLICAS if replicas is None else replicas
    size = DEFAULT_CHUNK_BYTES if size is None else size
    if not 1 <= replicas <= len(volumes):
        raise UsageError(
            f"{replicas} replicas do not fit {len(volumes)} volumes. Give a --volume for each "
            "replica, or set --replicas between 1 and the number of volumes."
        )
    if not MIN_CHUNK_BYTES <= size <= MAX_CHUNK_BYTES:
        raise UsageError(f"--chunk-size must be between 1KiB and 1GiB, not {size} bytes.")
    # Whole blocks keep a reader's buffers in step with the checksums.
    size -= size % BLOCK_BYTES if size > BLOCK_BYTES else 0
    for volume in volumes:
        _prepare(volume)
    store = Store(StoreLayout(name, new_stamp(), "", replicas, size, ()))
    specs = [volume.spec for volume in volumes]
    publish_layout(Survey(store, tolerant=True), specs, volumes, required=volumes)
    return store.layout


def _prepare(volume: Volume) -> None:
    try:
        volume.create()
        taken = [folder for folder in (NAMES, CHUNKS, TEMPORARY) if volume.names(folder)]
    except OSError as error:
        raise UnavailableError(f"Cannot use {volume.url} as a volume: {error}") from None
    if taken:
        # An old volume's files could outlive their tombstones, and a user's must not be touched.
        raise UsageError(f"{volume.url} already holds files in {taken[0]}/. Use an empty folder.")


def _layout_on(volume: Volume) -> StoreLayout | None:
    try:
        keys = sorted(name for name in volume.names("") if name.startswith("layout-"))
        payloads = [unseal(key, volume.read(key)) for key in reversed(keys)]
    except OSError as error:
        raise UnavailableError(f"Cannot use {volume.url} as a volume: {error}") from None
    return next((StoreLayout.from_dict(json.loads(data)) for data in payloads if data), None)


def _require_apart(specs: Sequence[VolumeSpec]) -> None:
    roots = [s.url if split_protocol(s.url)[0] else os.path.realpath(s.url) for s in specs]
    for index, root in enumerate(roots):
        for other in roots[:index]:
            if f"{root}/".startswith(f"{other}/") or other.startswith(f"{root}/"):
                raise UsageError(f"The volumes {other} and {root} overlap. Give separate folders.")


def _require_name_free(name: str, joined: StoreLayout | None) -> None:
    known = OPTION_PREFIX + name in known_stores()
    if (known or configuration_file(name).exists()) and not (
        joined and joined.identity == find_layout(name).identity
    ):
        raise UsageError(
            f"chunkfs://{name}/ already exists, on other volumes. Choose another name, or forget "
            f"that store by deleting {configuration_file(name)}."
        )


def _require_same(
    layout: StoreLayout, specs: list[VolumeSpec], replicas: int | None, chunk_bytes: int | None
) -> None:
    strangers = {spec.url for spec in specs} - {spec.url for spec in layout.volumes}
    resized = chunk_bytes is not None and not 0 <= chunk_bytes - layout.chunk_bytes < BLOCK_BYTES
    if strangers or resized or replicas not in (None, layout.replicas):
        raise UsageError(
            f"chunkfs://{layout.name}/ already exists, with {layout.replicas} replicas and chunks "
            f"of {layout.chunk_bytes} bytes on {', '.join(spec.url for spec in layout.volumes)}. "
            "To join it, give one of those volumes. To extend it, use `mtflows store add`."
        )


def add_volume(store: Store, text: str) -> None:
    """New files use the volume at once. `rebalance` gives it its share of the old ones."""
    survey, volume = Survey(store), open_volume(parse_volume(text))
    specs = [*survey.layout.volumes, volume.spec]
    _require_apart(specs)
    if (held := _layout_on(volume)) and held.identity != survey.layout.identity:
        raise UsageError(f"{volume.url} is a volume of another store, chunkfs://{held.name}/.")
    _prepare(volume)
    publish_layout(survey, specs, [*survey.up, volume], required=[volume])
    record_layout(store.layout)


def drain_volume(store: Store, text: str, force: bool = False) -> Health:
    """Copy a volume's replicas to the others, and take it out of the store. It may be down.

    With `force` it is taken out even if files are lost that way.
    """
    url, survey = parse_volume(text).url, Survey(store, tolerant=force)
    volume = _member(survey, url)
    staying = [v for v in survey.volumes if v is not volume and v.spec.state != DRAINING]
    if len(staying) < survey.layout.replicas:
        raise UsageError(
            f"Without {url}, {store.url()} has too few volumes for {survey.layout.replicas} "
            "replicas. First add one with `mtflows store add`."
        )
    if volume.spec.state == ACTIVE:
        publish_layout(survey, with_state(survey, [volume], DRAINING), survey.up)
    health = rebalance(store)
    survey = Survey(store, tolerant=True)
    volume = _member(survey, url)
    if volume in survey.up:
        # A write that began before the draining may have landed there since.
        health.problems += rebalance(store, only_from=volume).problems
    health.problems = [p for p in dict.fromkeys(health.problems) if p.place != url]
    if force or all(problem.kind == "down" for problem in health.problems):
        # The volume keeps the new list too, for hosts that know the store by no other volume.
        publish_layout(survey, [v.spec for v in survey.volumes if v is not volume], survey.up)
        if volume in survey.up:
            _wipe(volume, survey)
    else:
        health.notes.append(f"{url} stays until these are mended, or --force gives them up.")
    record_layout(store.layout)
    return health


def _member(survey: Survey, url: str) -> Volume:
    for volume in survey.volumes:
        if volume.url == url:
            return volume
    listed = ", ".join(volume.url for volume in survey.volumes)
    raise UsageError(f"{url} is not a volume of {survey.store.url()}, which has {listed}.")


def _wipe(volume: Volume, survey: Survey) -> None:
    with suppress(OSError):
        volume.delete(survey.removal_keys())
        for folder in (NAMES, CHUNKS, TEMPORARY):
            volume.delete_tree(folder)
