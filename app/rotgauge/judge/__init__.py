"""The optional model that reads what no grammar can. `client` asks it, and the other modules verify its answers."""
