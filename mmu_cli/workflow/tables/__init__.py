"""Users' tables to records, and records to tables."""
