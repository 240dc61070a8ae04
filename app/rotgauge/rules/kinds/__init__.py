"""The kinds of rule about the text of a reply. `rules/registry.py` lists them."""
