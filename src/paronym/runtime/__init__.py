"""Threads, cancellation, memory budgets, DuckDB connections and progress bars."""
