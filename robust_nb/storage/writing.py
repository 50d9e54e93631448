"""Replace a file whole or not at all."""

import contextlib
import os
import secrets
import shutil
from functools import partial
from pathlib import Path


def check_target(path: Path) -> None:
    """Refuse a path at which no file can be written."""
    if path.is_dir():
        raise IsADirectoryError(f"path={str(path)!r} is a folder. Name a file, such as report.nc.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"The folder of path={str(path)!r} does not exist. Create it.")


def replace_file(path: Path, content: memoryview) -> None:
    """Write beside `path`, and move the result over it if all goes well."""
    # Not through tempfile, whose files and folders are private: on Windows the result would keep
    # their access list.
    draft = path.with_name(f".saving-{secrets.token_hex(8)}")
    # A draft of a file that exists is private until it has that file's access.
    mode = 0o600 if path.exists() else 0o666
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            if path.exists():
                _copy_access(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(old: Path, new: Path) -> None:
    """Keep the group, owner, permissions and access list, as far as this user may."""
    if hasattr(os, "chown"):
        status = old.stat()
        # One at a time, since only root may give a file away.
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with contextlib.suppress(OSError):
                os.chown(new, owner, group)
    shutil.copystat(old, new)
