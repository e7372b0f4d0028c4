"""Answer Parquet files on a Ray cluster: python ray_data.py NAME rows/ answers/

Every node needs the wheel installed.
"""

import importlib
import sys

import pyarrow as pa
import ray


def with_predictions(batch: pa.Table, name: str) -> pa.Table:
    return batch.append_column("prediction", pa.array(importlib.import_module(name).predict(batch)))


if __name__ == "__main__":
    name, source, target = sys.argv[1:]
    rows = ray.data.read_parquet(source)
    rows.map_batches(with_predictions, batch_format="pyarrow", fn_kwargs={"name": name}).write_parquet(target)
