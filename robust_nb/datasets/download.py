"""Files that may not be redistributed: fetched from pinned addresses, checked and cached."""

import os
from pathlib import Path
from typing import NamedTuple

from robust_nb._support import require

CACHE_VARIABLE = "ROBUST_NB_DATA"


class DataUnavailableError(OSError):
    """A data file is not in the cache and could not be downloaded."""


class Remote(NamedTuple):
    """A file in a public folder, with its SHA-256 checksum."""

    folder: str
    name: str
    sha256: str

    @property
    def url(self) -> str:
        """The file's address."""
        return f"{self.folder}/{self.name}"


def fetch(*files: Remote) -> list[Path]:
    """Give the paths of checked copies. A cache that holds them all is never written to."""
    pooch = require("pooch", "notebooks")
    cache = Path(os.environ.get(CACHE_VARIABLE) or pooch.os_cache("robust_nb")).expanduser()
    try:
        return [Path(pooch.retrieve(f.url, f"sha256:{f.sha256}", f.name, cache)) for f in files]
    # pooch reports a wrong checksum as a ValueError; network and disk faults are OSErrors.
    except (OSError, ValueError) as error:
        addresses = "".join(f"\n  {file.url}" for file in files)
        raise DataUnavailableError(
            f"The cache folder {cache} has no intact copy of this data, and downloading it there "
            f"failed. Connect to the internet and try again, or set {CACHE_VARIABLE} to a folder "
            f"that you can write to or that holds these files, unchanged:{addresses}\n"
            f"The cause was {type(error).__name__}: {error}"
        ) from error
