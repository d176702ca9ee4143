"""Fitted and saved tree models, turned into the neutral `Forest`."""

from pyshap.importers._table import import_model, is_tree_model, register_importer

__all__ = ["import_model", "is_tree_model", "register_importer"]
