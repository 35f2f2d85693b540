"""NumPy's zip of named arrays."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from numpy.typing import NDArray

from hypnic.data.files import labels, npy
from hypnic.data.files.cells import listed
from hypnic.data.files.content import Content
from hypnic.data.files.limits import check_bytes
from hypnic.errors import InvalidData

_END = b"PK\x05\x06"
MAGIC = (b"PK\x03\x04", _END)
_ROWS = ("rows", "x", "data", "images")
_LABELS = ("labels", "y", "target")
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, OverflowError, RuntimeError, ValueError)


def read_content(stream: IO[bytes], max_bytes: int) -> Content:
    with _opened(stream, max_bytes) as archive:
        rows, *rest = (_read(archive, member, max_bytes) for member in _members(archive))
    return Content(rows, labels=labels.from_array(rest[0]) if rest else None)


def read_labels(stream: IO[bytes], max_bytes: int) -> labels.Labels:
    with _opened(stream, max_bytes) as archive:
        array = _read(archive, _members(archive)[-1], max_bytes)
    return labels.from_array(array)


@contextmanager
def _opened(stream: IO[bytes], max_bytes: int) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
            check_bytes(sum(member.file_size for member in members), max_bytes)  # zipfile reads no more than these
            # zipfile would skip what surrounds an archive, and so read only the last of two.
            stream.seek(-22 - len(archive.comment), 2)
            if stream.read(4) != _END or min((member.header_offset for member in members), default=0):
                raise InvalidData("The npz file has trailing bytes after its archive. Save it again with np.savez.")
            yield archive
    except _DAMAGE:
        raise InvalidData("The npz file is truncated, damaged or encrypted. Save it again with np.savez.") from None


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """The rows, then the labels if there are any."""
    members, files = archive.infolist(), archive.namelist()
    if not files or not all(file.endswith(".npy") for file in files):
        raise InvalidData(
            f"The file is a zip archive of {listed(files) or 'nothing'}, not an npz file of arrays. "
            "Unpack it, or export a workbook as CSV."
        )
    if len(members) == 1:
        return members
    names = [file.removesuffix(".npy") for file in files]
    for rows, classes in ((0, 1), (1, 0)):
        if len(names) == 2 and names[rows].lower() in _ROWS and names[classes].lower() in _LABELS:
            return [members[rows], members[classes]]
    raise InvalidData(
        f"The npz file holds the arrays {listed(names)}, and it is not clear which to use. Save one array, "
        f"or two: the rows as one of {listed(_ROWS)} and the labels as one of {listed(_LABELS)}."
    )


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo, max_bytes: int) -> NDArray[Any]:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile inflates others unbounded
        raise InvalidData("The npz file uses a compression that NumPy does not. Save it with np.savez_compressed.")
    with archive.open(member) as stream:
        return npy.read_array(stream, max_bytes)
