"""SHAP values that are right for every model, at SIMD speed."""

from pkgutil import extend_path

# After `pip install .`, Python started in the clone finds this folder but not the extension.
__path__ = extend_path(__path__, __name__)
