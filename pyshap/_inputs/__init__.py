"""How a user's table becomes the columns that a forest splits on."""

from pyshap._inputs._base import Combination, Inputs, plain_list
from pyshap._inputs._cityhash import text_with_hash
from pyshap._inputs._coded import CodedInputs
from pyshap._inputs._hashed import HashedInputs
from pyshap._inputs._stacked import StackedInputs

__all__ = [
    "CodedInputs",
    "Combination",
    "HashedInputs",
    "Inputs",
    "StackedInputs",
    "plain_list",
    "text_with_hash",
]
