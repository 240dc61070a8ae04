"""What is known about models and clients, kept in data files."""

from rotgauge.catalogue.lookup import Catalogue

__all__ = ["Catalogue"]
