"""The kinds of rule about a reply's exact words and punctuation, and about the tools that it calls."""
