"""Plain text: words, sentences, Markdown blocks and caches. Nothing here knows about rules or APIs."""
