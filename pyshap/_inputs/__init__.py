"""How a user's table becomes the columns that a forest splits on."""

from pyshap._inputs._base import Inputs, plain_list

__all__ = ["Inputs", "plain_list"]
