"""The parameter that names a chunk store."""

from typing import Annotated

from pydantic import AfterValidator


def _in_a_store(url: str) -> str:
    if not url.startswith("chunkfs://") or not url.removeprefix("chunkfs://").strip("/"):
        raise ValueError(f"{url} is not in a chunk store. Write it as chunkfs://NAME/")
    return url


StoreUrl = Annotated[str, AfterValidator(_in_a_store)]
