// The way from a tree's root to a node, and the distinct players on it.
#pragma once

#include <vector>

#include "tree/game.hpp"

namespace pyshap {

class Path {
 public:
  struct Step {
    const Node* node;
    size_t position;
    double reach_before;
    bool left;
    bool adds_player;
  };

  explicit Path(const Game& game) : game_(game) {}

  // The position of the split's player; players.size() if it is not on the path yet.
  size_t position_of(const Split& split) const {
    const int32_t player = game_.player_of(split);
    size_t position = 0;
    while (position < players.size() && players[position] != player) ++position;
    return position;
  }

  // Steps to a child of the node, and returns that child.
  const Node* push(const Node* node, bool left) {
    const size_t position = position_of(node->split);
    const bool adds_player = position == players.size();
    if (adds_player) {
      players.push_back(game_.player_of(node->split));
      reach.push_back(1);
    }
    steps.push_back({node, position, reach[position], left, adds_player});
    reach[position] *= left ? node->left_share : 1 - node->left_share;
    return node + (left ? 1 : node->right);
  }

  void pop() {
    const Step& step = steps.back();
    reach[step.position] = step.reach_before;
    if (step.adds_player) {
      players.pop_back();
      reach.pop_back();
    }
    steps.pop_back();
  }

  void go_to(const Tree& tree, const Node* target) {
    steps.clear();
    players.clear();
    reach.clear();
    for (const Node* node = tree.nodes.data(); node != target;) {
      node = push(node, target < node + node->right);
    }
  }

  std::vector<Step> steps;
  std::vector<int32_t> players;  // by position
  std::vector<double> reach;     // by position: the share of the cover that meets its conditions

 private:
  const Game& game_;
};

}  // namespace pyshap
