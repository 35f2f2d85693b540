"""How much a file may hold."""

from hypnic.errors import OverLimit

MAX_COLUMNS = 100_000
MAX_FILE_COLUMNS = MAX_COLUMNS + 100  # with room for ids, labels and weights
MAX_LINE_LENGTH = 64 * MAX_COLUMNS  # characters
MAX_CLASSES = 1_000
MAX_CATEGORIES = 1_000  # of one column
MAX_WORDS = 2_000_000  # the different ones of each text column, added up
MAX_WORD_LENGTH = 1_000  # characters of a name, a label or a category


def check_bytes(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise OverLimit(
            f"The file's content is larger than the limit of {max_bytes:,} bytes. "
            "Send fewer rows, or have HYPNIC_MAX_UPLOAD_BYTES raised."
        )


def check_cells(count: int, max_cells: int) -> None:
    """Limit the cells as well as the bytes, since sparse and packed formats hold many cells in a byte."""
    if count > max_cells:
        raise OverLimit(f"The file has more than the limit of {max_cells:,} cells. Send fewer rows.")


def check_columns(count: int, limit: int = MAX_FILE_COLUMNS) -> None:
    if count > limit:
        raise OverLimit(
            f"The data has more than the limit of {MAX_COLUMNS:,} columns. "
            "Send fewer columns, and check that each example is a row."
        )
