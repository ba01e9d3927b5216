"""Tables in and out, in every format, as people really save them."""

from cogsig_infer.tables.columns import find_column, plain_name
from cogsig_infer.tables.opening import Source, open_table, open_table_or_text
from cogsig_infer.tables.table import Chunk, PlainText, Table
from cogsig_infer.tables.writing import output_format, table_writer, write_table

__all__ = [
    "Chunk",
    "PlainText",
    "Source",
    "Table",
    "find_column",
    "open_table",
    "open_table_or_text",
    "output_format",
    "plain_name",
    "table_writer",
    "write_table",
]
