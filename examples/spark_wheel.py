"""Answer Parquet files on Spark with a wheel, in Arrow batches: python spark_wheel.py NAME rows/ answers/

Every executor needs the wheel installed.
"""

import importlib
import sys
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import SparkSession


def with_predictions(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield batch.append_column("prediction", pa.array(model.predict(batch)).cast(answer_type))


if __name__ == "__main__":
    name, source, target = sys.argv[1:]
    model = importlib.import_module(name)  # it is pickled by name
    spark_type, answer_type = ("string", pa.string()) if model.classes else ("double", pa.float64())
    rows = SparkSession.builder.getOrCreate().read.parquet(source)
    schema = rows.selectExpr("*", f"cast(null as {spark_type}) as prediction").schema
    rows.mapInArrow(with_predictions, schema).write.parquet(target)
