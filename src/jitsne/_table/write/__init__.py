"""Writing a table with its map: as CSV, Parquet, .h5ad or FCS."""
