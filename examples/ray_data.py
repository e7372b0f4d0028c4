"""Answer Parquet files on a Ray cluster: python ray_data.py NAME rows/ answers/

Every node needs the wheel installed.
"""

import importlib
import sys

import pyarrow as pa
import ray


def with_predictions(batch: pa.Table) -> pa.Table:
    return batch.append_column("prediction", pa.array(model.predict(batch)))


if __name__ == "__main__":
    name, source, target = sys.argv[1:]
    model = importlib.import_module(name)  # it is pickled by name
    ray.data.read_parquet(source).map_batches(with_predictions, batch_format="pyarrow").write_parquet(target)
