"""Which stages a stage takes its input from."""

from collections.abc import Iterable, Mapping, Sequence

from storage.artifacts.artifact import Artifact
from storage.artifacts.folders import is_within


class Located(str):
    """The fingerprint of a text, which also knows the files that hold it."""

    urls: Sequence[str] = ()

    def at(self, urls: Iterable[str]) -> "Located":
        self.urls = list(dict.fromkeys(urls))
        return self


def upstream(fingerprints: Sequence[str], finished: Mapping[str, Artifact]) -> list[str]:
    """The URLs of those `finished` artifacts that are among the inputs, or hold their files."""
    files = [url for each in fingerprints if isinstance(each, Located) for url in each.urls]
    return [
        url
        for url, artifact in finished.items()
        if artifact.fingerprint in fingerprints
        or any(is_within(file, artifact.data()) for file in files)
    ]
