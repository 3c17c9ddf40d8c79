"""The one reader of tables: CSV and TSV as programs and people save them, JSONL and Parquet."""
