"""The files that a caller names."""

import os
from pathlib import Path
from typing import Any

from hopd import _core
from hopd._errors import MissingFileError


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def is_paths(value: object) -> bool:
    """One, or a list of a table's part files."""
    return is_path(value) or (isinstance(value, list) and bool(value) and all(map(is_path, value)))


def existing_paths(value: Any) -> list[bytes]:
    """A pattern stays as it is, if it matches any file."""
    paths = [os.fsencode(each) for each in ([value] if is_path(value) else value)]
    for path in paths:
        if not os.path.exists(path) and _core.part_files([path]) == [path]:  # noqa: PTH110
            raise MissingFileError(f"there is no file {os.fsdecode(path)!r}. Check the path.")
    return paths


def parquet_files(value: Any) -> list[str]:
    """Empty for any other format. A pipe is never looked into: that would use up its start."""
    paths = existing_paths(value)
    first = Path(os.fsdecode(paths[0]))
    if first.is_dir():
        return [str(first)] if len(paths) == 1 and any(first.rglob("*.parquet")) else []
    files = [os.fsdecode(each) for each in _core.part_files(paths)]
    if not Path(files[0]).is_file() or not os.access(files[0], os.R_OK):
        return []
    with Path(files[0]).open("rb") as opened:
        return files if opened.read(5) == b"PAR1\x15" else []
