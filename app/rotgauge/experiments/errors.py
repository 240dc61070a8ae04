"""The error that stops an experiment."""


class ExperimentError(Exception):
    """An experiment cannot start or go on. The message is shown to the user, and holds no credential."""
