"""Plain text: words, sentences, Markdown, timed matching and caches. Nothing here knows about rules or APIs."""
