"""The kinds that are about a reply's very words and signs, and the tools that it calls."""
