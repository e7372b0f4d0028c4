"""Call an installed wheel from SQL: python duckdb_function.py NAME rows.parquet answers.parquet"""

import importlib
import sys
from typing import Any

import duckdb
import pyarrow as pa


def register(connection: duckdb.DuckDBPyConnection, model: Any, rows: duckdb.DuckDBPyRelation) -> None:
    """Add the function ``predict``, which takes a whole row of ``rows``."""

    def predict(chunk: pa.ChunkedArray) -> pa.Array:
        return pa.array(model.predict(pa.Table.from_struct_array(chunk)))

    row_type = duckdb.struct_type(dict(zip(rows.columns, rows.types, strict=True)))
    answer_type = duckdb.sqltype("DOUBLE" if model.classes is None else "VARCHAR")
    connection.create_function("predict", predict, [row_type], answer_type, type="arrow")  # type: ignore[call-overload]


if __name__ == "__main__":
    name, source, target = sys.argv[1:]
    connection = duckdb.connect()
    rows = connection.read_parquet(source)
    register(connection, importlib.import_module(name), rows)
    connection.sql("SELECT *, predict(rows) AS prediction FROM rows").write_parquet(target)
