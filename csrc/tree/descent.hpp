// The splits on the way from a tree's root to some of its leaves, in depth-first order.
#pragma once

#include "kernels/walk.hpp"
#include "tree/path.hpp"
#include "tree/plan.hpp"

namespace pyshap {

// Appends the splits to `nodes`, and calls visit(node, split, path) as each is added. The leaves
// are one entry of one tree's.
template <typename Visit>
class Descent {
 public:
  Descent(const Game& game, std::span<const Part> leaves, std::vector<WalkNode>& nodes, Visit visit)
      : forest_(game.forest),
        tree_(forest_.trees[leaves[0].tree].nodes),
        leaves_(leaves),
        nodes_(nodes),
        visit_(visit),
        path_(game) {}

  void run() { add_subtree(tree_.data(), tree_.data() + tree_.size()); }

 private:
  int32_t add_subtree(const Node* split, const Node* end) {
    const auto index = static_cast<int32_t>(nodes_.size());
    visit_(nodes_.emplace_back(node_of(*split)), split->split, path_);
    above_.push_back(index);
    for (size_t side = 0; side < 2; ++side) {
      const Node* child_end = side == 0 ? split + split->right : end;
      if (leaves_.empty() || &tree_[leaves_[0].node] >= child_end) continue;
      const Node* child = path_.push(split, side == 0);
      if (child->is_leaf()) {
        nodes_[index].value[side] = forest_.leaf_values(*child)[leaves_[0].leaf_entry];
        leaves_ = leaves_.subspan(1);
      } else {
        const int32_t below = add_subtree(child, child_end);
        nodes_[index].child[side] = below;
      }
      path_.pop();
    }
    above_.pop_back();
    return index;
  }

  WalkNode node_of(const Node& split) const {
    const size_t position = path_.position_of(split.split);
    const bool repeats = position < path_.players.size();
    WalkNode node{};
    node.position = static_cast<uint16_t>(position);
    node.n_positions = static_cast<uint16_t>(path_.players.size() + !repeats);
    node.left_share = split.left_share;
    node.reach = repeats ? path_.reach[position] : 1;
    node.earlier = -1;
    if (repeats) {
      size_t level = path_.steps.size() - 1;
      while (path_.steps[level].position != position) --level;
      node.earlier = above_[level];
      node.earlier_left = path_.steps[level].left;
    }
    return node;
  }

  const Forest& forest_;
  const std::span<const Node> tree_;
  std::span<const Part> leaves_;  // those still to come
  std::vector<WalkNode>& nodes_;
  Visit visit_;
  Path path_;
  std::vector<int32_t> above_;  // the node of each step of the path
};

}  // namespace pyshap
