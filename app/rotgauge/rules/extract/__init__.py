"""Sentences to constraints: reads each message once for the demands that it makes."""
