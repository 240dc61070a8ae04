"""Exports turns as OpenTelemetry spans. Only `tracer` and `exporting` import the SDK, which is slow to load."""
