"""Small files in each format, and a short way to read them."""

import io
import struct

import numpy as np

from hypnic.data.files.read import read_table

IDX_CODES = {"u1": 0x08, "i1": 0x09, "i2": 0x0B, "i4": 0x0C, "f4": 0x0D, "f8": 0x0E}


def read(content, labels=None, label_column=None, max_bytes=1 << 24):
    def opened(data):
        return io.BytesIO(data.encode() if isinstance(data, str) else data)

    labels = None if labels is None else opened(labels)
    return read_table(opened(content), labels=labels, label_column=label_column, max_bytes=max_bytes)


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
