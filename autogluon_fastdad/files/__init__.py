"""Users' CSV and Parquet files: one reader and one writer, for the command and the examples."""
