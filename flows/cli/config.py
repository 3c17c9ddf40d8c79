"""TOML files of parameters."""

from typing import Any

from storage.errors import UsageError


def read_config(url: str) -> dict[str, Any]:
    import tomllib

    from storage.fs import files

    try:
        return tomllib.loads(files.read_bytes(url).decode("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read {url}: {error.strerror or 'no such file'}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{url} is not UTF-8, as TOML must be. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(
            f"{url} is not valid TOML: {error}. Text goes in straight quotes, and a path "
            "with backslashes in single ones."
        ) from None
