"""A program that turns a workbook into CSV, or a MATLAB file into npz, from standard input to standard output.

Their readers are compiled and hold a whole file, and a small damaged one can make them crash or claim terabytes.
So they run apart from the server, with limits. The last line of standard error reports what the file held, as JSON.
"""

import csv
import json
import resource
import sys
from contextlib import suppress
from typing import Any

EXIT_TOO_LARGE = 3


def main() -> None:
    file_format, sheet, max_bytes = json.loads(sys.argv[1])
    try:
        report = convert_workbook(sheet, max_bytes) if file_format == "xlsx" else convert_matlab(max_bytes)
    except MemoryError:
        sys.exit(EXIT_TOO_LARGE)
    print("\n" + json.dumps(report), file=sys.stderr)


def convert_workbook(sheet_name: str | None, max_bytes: int) -> dict[str, Any]:
    """Write the named sheet, or else the first that is visible and not empty."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    _limit_resources(max_bytes)
    book = CalamineWorkbook.from_filelike(sys.stdin.buffer)
    if sheet_name:
        names = [name for name in book.sheet_names if name == sheet_name]
    else:
        names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    sheet = next((sheet for sheet in sheets if sheet.height), None)
    if sheet and sheet.start:
        margin = [""] * sheet.start[1]  # calamine keeps the empty rows above a table, but not the columns to its left
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as output:
            csv.writer(output).writerows(margin + list(map(_as_text, row)) for row in sheet.iter_rows())
    return {"sheet": sheet and sheet.name, "sheets": book.sheet_names}


def convert_matlab(max_bytes: int) -> dict[str, Any]:
    """Write the variables that are matrices of numbers or of text."""
    import numpy as np
    from scipy import io, sparse

    _limit_resources(max_bytes)
    is_hdf5 = io.matlab.matfile_version(sys.stdin.buffer)[0] == 2
    variables = _load_hdf5() if is_hdf5 else io.loadmat(sys.stdin.buffer, spmatrix=False)
    arrays = {}
    for name, value in variables.items():
        if sparse.issparse(value):
            value.check_format(full_check=True)
            are_bytes = np.isin(value.data, range(256)).all()
            arrays[name] = value.astype(np.uint8 if are_bytes else np.float32).toarray()
        elif not isinstance(value, np.ndarray) or name.startswith("__"):
            continue
        elif value.dtype.kind == "U":
            arrays[name] = np.char.rstrip(value)  # a matrix of characters pads its rows
        elif not value.dtype.hasobject:
            arrays[name] = value
        elif all(isinstance(cell, np.ndarray) and cell.dtype.kind == "U" for cell in value.flat):  # a cell array
            arrays[name] = np.array(["".join(cell) for cell in value.flat]).reshape(value.shape)
    np.savez(sys.stdout.buffer, **arrays)
    return {"variables": list(arrays)}


def _limit_resources(max_bytes: int) -> None:
    """Limit the output and the memory. It is called after the imports, which may write their caches."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))
    max_memory = 2 * max_bytes + 2**30
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (max_memory, max_memory))


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return " ".join(str(cell).splitlines())  # so that a line's number is its row's


def _load_hdf5() -> dict[str, Any]:
    """Return the numeric matrices of a version 7.3 file. HDF5 can point into other files, and none is followed."""
    import h5py

    matrices = {}
    with h5py.File(sys.stdin.buffer) as file:
        for name in file:
            if not isinstance(file.get(name, getlink=True), h5py.HardLink):
                continue
            item = file[name]
            if not isinstance(item, h5py.Dataset) or item.external or item.is_virtual:
                continue
            is_numeric = item.dtype.kind in "biuf" and item.attrs.get("MATLAB_class") != b"char"
            if is_numeric and not {"MATLAB_empty", "MATLAB_object_decode"} & set(item.attrs):
                matrices[name] = item[()].T
    return matrices


if __name__ == "__main__":
    main()
