"""Writes an artifact's folder to standard output as a zip file."""

import shutil
import sys
import time
import zipfile

from storage.artifacts.artifact import DATA_FOLDER
from storage.fs import files


def main(url: str, whole: bool) -> None:
    """Unless `whole`, only the files that the flow wrote under their own names."""
    with zipfile.ZipFile(sys.stdout.buffer, "w") as archive:
        for name in sorted(files.sizes(url)):
            top = name.partition("/")[0]
            if not whole and (top.startswith("_manifest-") or DATA_FOLDER.fullmatch(top)):
                continue
            entry = zipfile.ZipInfo(name, time.localtime()[:6])
            with (
                files.reading(files.join(url, name)) as stored,
                archive.open(entry, "w", force_zip64=True) as packed,
            ):
                shutil.copyfileobj(stored, packed)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2] == "whole")
