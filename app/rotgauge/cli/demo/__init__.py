"""`rotgauge demo`: scripted agents that run through the real proxy to a scripted model."""
