"""Manifests: the numbered, checksummed JSON files that make a folder an artifact."""

import contextlib
import hashlib
import json
import re
from typing import Any

from storage.errors import CorruptionError, check_version, redact
from storage.fs import files

FORMAT_VERSION = 1
_NAME = re.compile(r"_manifest-(\d{6,})\.json")

Manifest = dict[str, Any]


def fingerprint(*values: Any) -> str:
    """A digest of JSON values."""
    text = json.dumps(values, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()


def _plain(value: Any) -> Any:
    return value.tolist()


def manifest_url(folder: str, number: int) -> str:
    return files.join(folder, f"_manifest-{number:06d}.json")


def manifest_numbers(folder: str) -> list[int]:
    """Highest first."""
    matches = map(_NAME.fullmatch, files.children(folder))
    return sorted((int(match[1]) for match in matches if match), reverse=True)


def write_manifest(
    folder: str, manifest: Manifest, number: int | None = None
) -> tuple[int, Manifest]:
    """Publish `manifest` as the folder's newest. Returns its number, and it as it will be read."""
    content = json.loads(json.dumps(manifest, default=_plain))
    content["manifest_version"] = FORMAT_VERSION
    content["parameters"] = redacted(content["parameters"])
    number = number or max(manifest_numbers(folder), default=0) + 1
    text = json.dumps({**content, "checksum": fingerprint(content)}, indent=1)
    files.write_bytes(manifest_url(folder, number), text.encode(), durable=True)
    return number, content


def redacted(value: Any) -> Any:
    """JSON values without the passwords of the URLs in them."""
    if isinstance(value, dict):
        return {name: redacted(item) for name, item in value.items()}
    if isinstance(value, list):
        return [redacted(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def read_manifests(folder: str, version: int | None = None) -> dict[int, Manifest]:
    """The valid manifests by number, highest first. It is an error if there are only others.

    The newest must not be of a higher format `version`. That is checked before its checksum,
    which a later format may compute in another way.
    """
    valid: dict[int, Manifest] = {}
    damaged = []
    for number in manifest_numbers(folder):
        try:
            content = json.loads(files.read_bytes(manifest_url(folder, number)))
            check_version(folder, content["manifest_version"], FORMAT_VERSION)
            if version is not None and not valid:
                check_version(folder, content["version"], version)
            if content.pop("checksum") != fingerprint(content):
                raise ValueError
            valid[number] = content
        except FileNotFoundError:
            continue
        except (ValueError, KeyError, TypeError, RecursionError):
            damaged.append(manifest_url(folder, number))
    if damaged and not valid:
        raise CorruptionError(
            f"{damaged[0]} is damaged. Restore it from a copy, or run its flow again."
        )
    return valid


def newest_kind(folder: str) -> str | None:
    """The kind that the newest readable manifest claims, which decides who checks the rest."""
    for number in manifest_numbers(folder):
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            return str(json.loads(files.read_bytes(manifest_url(folder, number)))["kind"])
    return None
