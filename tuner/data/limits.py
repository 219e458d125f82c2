"""The limits on the size of data. docs/data.md states them."""

from tuner.errors import InputError

MAX_ROWS = 500_000  # to search; prediction is limited by values only
MAX_FEATURES = 100_000
MAX_VALUES = 200_000_000  # rows x encoded features, or images x pixels
MAX_SPARSE_VALUES = 50_000_000  # a small file can stand for gigabytes once its zeros are written
MAX_CLASSES = 1_000
MAX_FILE_BYTES = 2 * 2**30
MAX_PHOTO_PIXELS = 150_000_000


def check_size(n_rows: int, n_features: int, what: str = "features") -> None:
    """Refuse data that is too large, given its shape or an estimate of it."""
    if n_features > MAX_FEATURES:
        raise InputError(f"{n_features:,} {what} exceed the limit of {MAX_FEATURES:,}: keep fewer")
    if n_rows * n_features > MAX_VALUES:
        raise InputError(
            f"{n_rows:,} rows of {n_features:,} {what} exceed the limit of {MAX_VALUES:,} "
            "values: use a part of the rows or columns"
        )
