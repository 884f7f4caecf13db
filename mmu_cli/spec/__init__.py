"""The YAML spec: its schema, its errors and what it means."""
