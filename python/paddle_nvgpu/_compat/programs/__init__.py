"""Fixes to data loaders, `to_static` and predictors."""
