// Immutable, validated trees.
#pragma once

#include <span>
#include <vector>

#include "split.hpp"

namespace pyshap {

constexpr size_t kMaxDepth = 4096;
constexpr size_t kMaxNodes = 1'000'000'000;
constexpr size_t kMaxColumns = 100'000'000;
constexpr size_t kMaxOutputs = 100'000;

// Nodes lie in depth-first order: a split's left child is the next node.
struct Node {
  Split split;
  // Of the cover, in a split. The children of a node without cover get a half each.
  double left_share;
  int32_t right;  // counted from this node; 0 in a leaf
  int32_t leaf;   // in a leaf, its row of the leaf values

  bool is_leaf() const { return right == 0; }
};

struct Tree {
  std::span<const Node> nodes;
  size_t first_output;
};

class Forest {
 public:
  explicit Forest(const pyshap_forest_arrays& arrays);
  // The same trees with another cover for each node. A split without any keeps its shares.
  Forest(const Forest& other, const std::vector<std::vector<double>>& covers);
  Forest& operator=(const Forest&) = delete;

  const double* leaf_values(const Node& leaf) const {
    return &leaf_values_[static_cast<size_t>(leaf.leaf) * leaf_width];
  }

  std::span<const int64_t> set_start() const { return set_start_; }
  std::span<const uint32_t> set_words() const { return set_words_; }

  size_t n_columns;
  size_t n_outputs;
  size_t leaf_width;
  size_t depth = 0;
  bool has_link;  // else `link` is the identity, and there is no response
  pyshap_link link;
  double link_scale;
  std::vector<double> base;
  std::vector<Tree> trees;
  Routing routing{};

 private:
  struct Layout;

  Forest(const Forest&) = default;  // its trees and routing still point into the original

  void copy_sets(const pyshap_forest_arrays& arrays);
  void copy_tree(const pyshap_forest_arrays& arrays, size_t tree, Layout& layout);

  std::vector<Node> nodes_;
  std::vector<double> leaf_values_;
  std::vector<int64_t> set_start_{0};
  std::vector<uint32_t> set_words_;
};

}  // namespace pyshap
