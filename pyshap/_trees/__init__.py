"""The parts of `TreeExplainer`: scales, players, backgrounds and the games on them."""
