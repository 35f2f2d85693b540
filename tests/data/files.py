"""Small files in each format, and a short way to read them."""

import io
import struct
from csv import writer
from dataclasses import replace

import numpy as np
import openpyxl
import scipy.io
import scipy.sparse

from hypnic.data.columns import transform as transforms
from hypnic.data.columns.coding import dataset_units, from_units
from hypnic.data.readers.upload import read_table
from hypnic.schemas.datasets import ReadingOptions

IDX_CODES = {"u1": 0x08, "i1": 0x09, "i2": 0x0B, "i4": 0x0C, "f4": 0x0D, "f8": 0x0E}


def read(content, labels=None, label_column=None, max_bytes=1 << 24, weights=None, **options):
    def opened(data):
        return io.BytesIO(data.encode() if isinstance(data, str) else data)

    files = {name: opened(data) for name, data in {"labels": labels, "weights": weights}.items() if data is not None}
    options = ReadingOptions(label_column=label_column, **options)
    table = read_table(opened(content), options, **files, max_bytes=max_bytes)
    arrays = {name: getattr(table, name) for name in ("values", "labels", "weights")}
    return replace(table, **{name: array and array[:] for name, array in arrays.items()})


def spelled(table):
    """Each row's label, as text that tells 3 from 3.0 and from "3"."""
    return repr([table.classes[code] for code in table.labels])


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def npz(**arrays):
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


def idx(array):
    header = struct.pack(f">2xBB{array.ndim}I", IDX_CODES[array.dtype.str[1:]], array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def csv(array):
    rows = array.reshape(len(array), -1).tolist()
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()


def parquet(frame):
    return frame.to_parquet()


def xlsx(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def mat(**variables):
    scipy.io.savemat(file := io.BytesIO(), variables, do_compression=True)
    return file.getvalue()


def sparse(matrix):
    scipy.sparse.save_npz(file := io.BytesIO(), matrix)
    return file.getvalue()


def cells(table):
    """The rows as lists, with text for its positions and None for NaN."""
    return [
        [
            None if cell != cell else table.words[at][int(cell)] if at in table.words else cell
            for at, cell in enumerate(row)
        ]
        for row in table.values.tolist()
    ]


def table_text(separator=",", /, **columns):
    file = io.StringIO()
    writer(file, delimiter=separator).writerows([columns, *zip(*columns.values(), strict=True)])
    return file.getvalue()


def learned(table):
    """A new model's transform, and the table's units."""
    profile = transforms.profile(table)
    transform = transforms.fit(profile)
    return transform, dataset_units(transform, profile, table.values)[0].astype(np.float32)


def redrawn(table):
    """The samples of a network that gives the table's own units."""
    return from_units(*learned(table), seed=0)
