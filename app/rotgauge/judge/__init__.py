"""The optional model that reads instructions for conflicts of meaning."""
