"""Posts new warnings to a chat's webhook, for `serve --notify`."""
