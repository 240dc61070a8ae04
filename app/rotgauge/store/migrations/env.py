"""Alembic runs this file. The caller owns the connection and its transaction."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
