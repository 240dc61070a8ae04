"""Why an experiment cannot start, or go on."""


class ExperimentError(Exception):
    """Its text names the cause, and holds no credential."""
