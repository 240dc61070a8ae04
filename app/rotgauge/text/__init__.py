"""Plain text: words, sentences and bounded scans. Nothing here knows about rules or APIs."""
