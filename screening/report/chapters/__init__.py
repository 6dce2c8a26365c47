"""The computed prose, tables and figures of each chapter."""
