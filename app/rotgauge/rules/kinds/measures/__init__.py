"""The kinds that measure a reply: its length, its layout, and how much detail it goes into."""
