"""Configuration: its schema, and how it is read from flags, variables and a file."""

from rotgauge.settings.budgets import SavedBudgets, folder_lock, save_budget, saved_budgets
from rotgauge.settings.errors import SettingsError, nearest
from rotgauge.settings.loading import load
from rotgauge.settings.remedies import faults_in_remedies
from rotgauge.settings.schema import Settings

__all__ = [
    "SavedBudgets",
    "Settings",
    "SettingsError",
    "faults_in_remedies",
    "folder_lock",
    "load",
    "nearest",
    "save_budget",
    "saved_budgets",
]
