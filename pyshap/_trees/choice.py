"""Which game a setting calls for."""

from collections.abc import Callable
from typing import Any

from pyshap._core import Call
from pyshap._threads import thread_count
from pyshap._trees.combinations import MixedInputsGame, SharedCreditGame
from pyshap._trees.games import Game, ResponseGame, native_builder
from pyshap._trees.sampled import SAMPLE_ROWS, SampledGame
from pyshap._trees.scales import Scale
from pyshap._trees.setting import Setting


def make_game(setting: Setting, scale: Scale, any_model_explainer: Callable[..., Any]) -> Game:
    """Build the game; `any_model_explainer` serves splits that read several players."""
    if setting.mixes_inputs:
        return MixedInputsGame(setting, scale, any_model_explainer)
    column_player = setting.input_player[setting.forest.inputs.column_input]
    if setting.shared_columns:
        return SharedCreditGame(setting, column_player)
    build = native_builder(setting, column_player, setting.n_players)
    native = build(setting.background, setting.weights)
    if scale.response is not None:
        return ResponseGame(setting, native, scale)
    large = setting.background is not None and len(setting.background) > SAMPLE_ROWS
    if large and setting.tol > 0 and native.pairs_share(Call(thread_count(setting.n_jobs))) > 0.5:
        return SampledGame(setting, native, build)
    return Game(setting, native)
