"""Reads each message once into statements of constraints."""
