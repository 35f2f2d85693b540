"""A program that turns a workbook into CSV, or a MATLAB file into npz, from standard input to standard output.

Their readers are compiled and hold a whole file, and a small damaged one can make them crash or claim terabytes.
So they run apart from the server, with limits.
"""

import csv
import json
import resource
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

TOO_LARGE = 3  # an exit status


def workbook(wanted: str | None, limit: Callable[[], None]) -> dict[str, Any]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    limit()
    book = CalamineWorkbook.from_filelike(sys.stdin.buffer)
    visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    names = [name for name in book.sheet_names if name == wanted] if wanted else visible
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    sheet = next((sheet for sheet in sheets if sheet.height), None)
    if sheet and sheet.start:
        margin = [""] * sheet.start[1]  # the rows start at the top, but not at the left
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as output:
            csv.writer(output).writerows(margin + list(map(_text, row)) for row in sheet.iter_rows())
    return {"sheet": sheet and sheet.name, "sheets": book.sheet_names}


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return " ".join(str(cell).splitlines())  # so that a line's number is its row's


def matlab(wanted: str | None, limit: Callable[[], None]) -> dict[str, Any]:
    import numpy as np
    from scipy import io, sparse

    limit()
    found, is_hdf5 = {}, io.matlab.matfile_version(sys.stdin.buffer)[0] == 2
    for name, value in (_hdf5() if is_hdf5 else io.loadmat(sys.stdin.buffer, spmatrix=False)).items():
        if sparse.issparse(value):
            value.check_format(full_check=True)
            found[name] = value.astype(np.uint8 if np.isin(value.data, range(256)).all() else np.float32).toarray()
        elif isinstance(value, np.ndarray) and not name.startswith("__"):
            if not value.dtype.hasobject:
                found[name] = np.char.rstrip(value) if value.dtype.kind == "U" else value
            elif all(isinstance(cell, np.ndarray) and cell.dtype.kind == "U" for cell in value.flat):
                found[name] = np.array(["".join(cell) for cell in value.flat]).reshape(value.shape)
    np.savez(sys.stdout.buffer, **found)
    return {"variables": list(found)}


def _hdf5() -> dict[str, Any]:
    """The numeric matrices of version 7.3. HDF5 can point into other files, and none of those is followed."""
    import h5py

    with h5py.File(sys.stdin.buffer) as file:
        items = {name: file[name] for name in file if isinstance(file.get(name, getlink=True), h5py.HardLink)}
        return {
            name: item[()].T
            for name, item in items.items()
            if isinstance(item, h5py.Dataset) and not (item.external or item.is_virtual)
            if item.dtype.kind in "biuf" and item.attrs.get("MATLAB_class") != b"char"
            if not {"MATLAB_empty", "MATLAB_object_decode"} & set(item.attrs)
        }


def main() -> None:
    kind, wanted, max_bytes = json.loads(sys.argv[1])

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))
        with suppress(ValueError):  # macOS has no such limit
            resource.setrlimit(resource.RLIMIT_DATA, (2 * max_bytes + 2**30,) * 2)

    try:
        found = (workbook if kind == "xlsx" else matlab)(wanted, limit)
    except MemoryError:
        sys.exit(TOO_LARGE)
    print("\n" + json.dumps(found), file=sys.stderr)


if __name__ == "__main__":
    main()
