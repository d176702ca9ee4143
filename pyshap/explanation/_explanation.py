"""The Explanation class."""

from __future__ import annotations

from typing import Any

import numpy as np


class Explanation:
    """SHAP values with their base values, their data and a record of how they were made."""

    def __init__(
        self,
        values: Any,
        base_values: Any = None,
        data: Any = None,
        display_data: Any = None,
        instance_names: Any = None,
        feature_names: Any = None,
        output_names: Any = None,
        output_indexes: Any = None,
        lower_bounds: Any = None,
        upper_bounds: Any = None,
        error_std: Any = None,
        main_effects: Any = None,
        hierarchical_values: Any = None,
        clustering: Any = None,
        compute_time: float | None = None,
        *,
        interactions: bool = False,
        game: str | None = None,
        output_scale: str | None = None,
        method: str | None = None,
        background_size: int | None = None,
        background_sample: int | None = None,
        seed: int | None = None,
        converged: Any = None,
        gap: float | None = None,
    ) -> None:
        self.values = np.asarray(values)
        self.base_values = base_values
        self.data = data
        self.display_data = display_data
        self.instance_names = instance_names
        self.feature_names = feature_names
        self.output_names = output_names
        self.output_indexes = output_indexes
        self.lower_bounds = lower_bounds
        self.upper_bounds = upper_bounds
        self.error_std = error_std
        self.main_effects = main_effects
        self.hierarchical_values = hierarchical_values
        self.clustering = clustering
        self.compute_time = compute_time
        self.interactions = interactions
        self.game = game
        self.output_scale = output_scale
        self.method = method
        self.background_size = background_size
        self.background_sample = background_sample
        self.seed = seed
        self.converged = converged
        self.gap = gap

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of ``values``."""
        return tuple(self.values.shape)

    def __len__(self) -> int:
        return len(self.values)
