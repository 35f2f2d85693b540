"""How much a file may hold."""

from hypnic.errors import OverLimit

MAX_COLUMNS = 100_000
MAX_CLASSES = MAX_CATEGORIES = 1_000


def check_bytes(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise OverLimit(
            f"The file's content is larger than the limit of {max_bytes:,} bytes. "
            "Send fewer rows, or have HYPNIC_MAX_UPLOAD_BYTES raised."
        )


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise OverLimit(
            f"The data has more than the limit of {MAX_COLUMNS:,} columns. "
            "Send fewer columns, and check that each example is a row."
        )


def check_classes(count: int) -> None:
    if count > MAX_CLASSES:
        raise OverLimit(
            f"The labels have more than the limit of {MAX_CLASSES:,} classes. "
            "Check that they are categories, not ids or measurements, or merge the rare ones."
        )
