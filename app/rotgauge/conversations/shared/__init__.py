"""Linking for several processes that share their conversations through the store."""
