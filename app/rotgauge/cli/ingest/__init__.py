"""`rotgauge ingest`: counts the truncations that an agent's own log mentions."""
