"""The PostgreSQL server that Earshot runs itself when it is given no other."""

from db.embedded.server import EmbeddedServer, embedded_database

__all__ = ["EmbeddedServer", "embedded_database"]
