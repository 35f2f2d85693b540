"""The tables, and connections that behave alike on SQLite and PostgreSQL."""
