"""The DuckDB connection, and NumPy's passes over hashed keys. It knows no study."""
