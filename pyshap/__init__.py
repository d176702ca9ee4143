"""SHAP values that are right for every model, at SIMD speed."""
