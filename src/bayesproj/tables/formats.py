"""Which files are tables, and of which kind, by their names."""

from pathlib import Path

TEXT = (".csv", ".tsv", ".tab", ".txt", ".data")
PARQUET = (".parquet", ".pq")
WORKBOOK = (".xlsx", ".xlsm")
#: Tables that can't be read, known so that they are not mistaken for scenes.
OTHER = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".feather", ".arrow")
_ARCHIVES = (".zip", ".bz2", ".xz", ".zst")


def suffix(path: Path) -> str:
    """The ending that tells the format, in lower case; that of `a.CSV.gz` is `.csv`."""
    return Path(path.stem if is_gzipped(path) else path.name).suffix.lower()


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def is_table(path: Path) -> bool:
    unpacked = path.with_suffix("") if path.suffix.lower() in _ARCHIVES else path
    return suffix(unpacked) in TEXT + PARQUET + WORKBOOK + OTHER
