"""`rotgauge run`: starts a command with its traffic sent through the proxy."""
