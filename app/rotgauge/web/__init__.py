"""The proxy's own routes for reading what it has seen, and for agents to report their own cuts."""
