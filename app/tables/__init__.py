"""Files and records to typed Arrow tables, and back."""

from app.tables.file import TableFile
from app.tables.rows import Rows

__all__ = ["Rows", "TableFile"]
