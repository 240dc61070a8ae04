"""A package, so that the browser and the demo end with these tests."""
