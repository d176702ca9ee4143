"""Shapley values of any model, from its outputs alone.

`problem` binds a model to a masker, and gives a `game` for the rows to explain. `estimate`
decides which coalitions to ask that game for, through the `schemes` that turn their values into
Shapley values. A `mixing` builds the model's input for each `query`.
"""
