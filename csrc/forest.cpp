#include "forest.hpp"

#include <algorithm>
#include <cmath>

#include "buffer.hpp"
#include "error.hpp"

namespace pyshap {
namespace {

template <typename... Parts>
void check(bool holds, Parts... cause) {
  if (!holds) fail(PYSHAP_INVALID_MODEL, "The forest is malformed: ", cause..., ".");
}

void check_limit(size_t count, size_t limit, const char* things) {
  if (count <= limit) return;
  fail(PYSHAP_INVALID_MODEL, "The forest has ", count, " ", things, ", above the limit of ", limit,
       ". Explain a smaller model.");
}

// Offsets run from 0 to `total`, each at least `least_step` after the one before.
void check_offsets(const int64_t* offsets, size_t count, size_t total, int64_t least_step,
                   const char* name) {
  check(offsets[0] == 0 && offsets[count] == static_cast<int64_t>(total), name,
        " must run from 0 to ", total);
  for (size_t i = 0; i < count; ++i) {
    check(offsets[i + 1] >= offsets[i] + least_step && offsets[i + 1] <= offsets[count], name,
          " is out of order at entry ", i + 1);
  }
}

void check_sizes(const pyshap_forest_arrays& arrays) {
  check_limit(arrays.n_nodes, kMaxNodes, "nodes");
  check_limit(arrays.n_trees, kMaxNodes, "trees");
  check_limit(arrays.n_columns, kMaxColumns, "columns");
  check_limit(std::max(arrays.n_outputs, arrays.leaf_width), kMaxOutputs, "outputs");
  check_limit(arrays.n_sets, kMaxNodes, "category sets");
  check(arrays.link >= PYSHAP_NO_LINK && arrays.link <= PYSHAP_LINK_SIGNED_SQUARE, "link ",
        arrays.link, " is unknown");
  check(arrays.code_flags <= (PYSHAP_CODES_FLOAT32 | PYSHAP_CODES_ABOVE_MINUS_ONE), "code_flags ",
        arrays.code_flags, " has an unknown bit");
  check(std::isfinite(arrays.link_scale), "link_scale is not finite");
  if (arrays.n_trees == 0) return;
  require(arrays.tree_start && arrays.left && arrays.right && arrays.column && arrays.threshold &&
              arrays.cover && arrays.value,
          "tree_start, left, right, column, threshold, cover and value must not be null.");
  check_offsets(arrays.tree_start, arrays.n_trees, arrays.n_nodes, 1, "tree_start");
}

// One tree of the caller's arrays, read with checks that name the node at fault.
struct SourceTree {
  const pyshap_forest_arrays& arrays;
  size_t tree;
  size_t start;
  int64_t size;

  template <typename... Parts>
  void check_node(bool holds, int32_t node, Parts... cause) const {
    check(holds, "node ", node, " of tree ", tree, " ", cause...);
  }

  void check_child(int32_t index, int32_t node) const {
    check_node(index >= 0 && index < size, node, "has the child ", index,
               ", out of range in a tree of ", size, " nodes");
  }

  double cover(int32_t node) const {
    const double weight = arrays.cover[start + node];
    check_node(weight >= 0 && weight < 1e300, node, "has the cover ", weight,
               ", which must be finite and not negative");
    return weight;
  }

  Split split(int32_t node) const {
    const size_t at = start + node;
    const int32_t column = arrays.column[at];
    check_node(column >= 0 && static_cast<size_t>(column) < arrays.n_columns, node,
               "splits on column ", column, ", out of range for ", arrays.n_columns, " columns");
    const int32_t set = arrays.category_set ? arrays.category_set[at] : -1;
    check_node(set >= -1 && set < static_cast<int32_t>(arrays.n_sets), node,
               "uses the category set ", set, ", out of range for ", arrays.n_sets, " sets");
    check_node(set >= 0 || !std::isnan(arrays.threshold[at]), node, "has a NaN threshold");
    const unsigned flags = arrays.split_flags ? arrays.split_flags[at] : 0;
    return {set < 0 ? arrays.threshold[at] : 0, set, static_cast<uint32_t>(column) & 0x3fffffff,
            (flags & PYSHAP_MISSING_LEFT) != 0, (flags & PYSHAP_MARKER_IS_MISSING) != 0};
  }
};

}  // namespace

// The depth-first order of one tree's nodes. Splits and leaves are listed apart, because a branch
// on a node's kind is mispredicted so often that it would triple the time of the copy.
struct Forest::Layout {
  std::vector<int32_t> place;  // of each of the caller's nodes; -1 if it is not reached
  std::vector<int32_t> splits, leaves;
  size_t n_splits = 0;
  size_t depth = 0;

  void find(const SourceTree& source) {
    const auto size = static_cast<uint32_t>(source.size);
    place.assign(size, -1);
    splits.resize(std::max<size_t>(size, splits.size()));
    leaves.resize(splits.size());
    pending_.resize(std::min<size_t>(splits.size(), kMaxDepth) + 2);
    const int32_t* lefts = source.arrays.left + source.start;
    const int32_t* rights = source.arrays.right + source.start;
    int32_t count = 0;
    int32_t splits_seen = 0;
    int32_t deepest = 0;
    pending_[0] = {0, 0};
    for (ptrdiff_t top = 0; top >= 0; ++count) {
      const auto [node, level] = pending_[top];
      source.check_node(place[node] < 0, node,
                        "is reached twice, through a cycle or a shared child");
      check_limit(level, kMaxDepth, "levels in one tree");
      deepest = std::max(deepest, level);
      place[node] = count;
      splits[splits_seen] = leaves[count - splits_seen] = node;
      const int32_t left = lefts[node];
      const int32_t right = rights[node];
      const int32_t is_split = left != -1;
      if ((std::max<uint32_t>(left, right) & -is_split) >= size) {
        source.check_child(left, node);
        source.check_child(right, node);
      }
      pending_[top] = {right, level + 1};
      pending_[top + 1] = {left, level + 1};
      top += 2 * is_split - 1;
      splits_seen += is_split;
    }
    n_splits = splits_seen;
    depth = deepest;
  }

 private:
  struct Pending {
    int32_t node;
    int32_t level;
  };
  std::vector<Pending> pending_;
};

Forest::Forest(const pyshap_forest_arrays& arrays)
    : n_columns(arrays.n_columns),
      n_outputs(std::max<size_t>(arrays.n_outputs, 1)),
      leaf_width(std::max<size_t>(arrays.leaf_width, 1)),
      has_link(arrays.link != PYSHAP_NO_LINK),
      link(PYSHAP_LINK_IDENTITY),
      link_scale(arrays.link_scale == 0 ? 1 : arrays.link_scale) {
  check_sizes(arrays);
  if (has_link) link = static_cast<pyshap_link>(arrays.link);
  base.resize(n_outputs);
  if (arrays.base) std::copy_n(arrays.base, n_outputs, base.begin());
  for (const double start : base) check(std::isfinite(start), "its base value is not finite");
  copy_sets(arrays);
  if (arrays.n_trees == 0) return;
  nodes_.reserve(arrays.n_nodes);  // never outgrown, so the trees' spans stay valid
  leaf_values_.reserve((arrays.n_nodes + arrays.n_trees) / 2 * leaf_width);
  prefer_huge_pages(nodes_.data(), nodes_.capacity() * sizeof(Node));
  prefer_huge_pages(leaf_values_.data(), leaf_values_.capacity() * sizeof(double));
  Layout layout;
  for (size_t tree = 0; tree < arrays.n_trees; ++tree) copy_tree(arrays, tree, layout);
}

Forest::Forest(const Forest& other, const std::vector<std::vector<double>>& covers)
    : Forest(other) {
  routing.set_start = set_start_.data();
  routing.set_words = set_words_.data();
  Node* node = nodes_.data();
  for (size_t tree = 0; tree < trees.size(); ++tree) {
    const std::vector<double>& cover = covers[tree];
    trees[tree].nodes = {node, cover.size()};
    for (size_t i = 0; i < cover.size(); ++i, ++node) {
      if (node->is_leaf() || cover[i] == 0) continue;
      node->left_share = cover[i + 1] / (cover[i + 1] + cover[i + node->right]);
    }
  }
}

void Forest::copy_sets(const pyshap_forest_arrays& arrays) {
  if (arrays.n_sets > 0) {
    require(arrays.set_start && (arrays.set_words || arrays.n_set_words == 0),
            "set_start and set_words must not be null in a forest with category sets.");
    check_offsets(arrays.set_start, arrays.n_sets, arrays.n_set_words, 0, "set_start");
    set_start_.assign(arrays.set_start, arrays.set_start + arrays.n_sets + 1);
    set_words_.assign(arrays.set_words, arrays.set_words + arrays.n_set_words);
    for (size_t set = 0; set < arrays.n_sets; ++set) {
      check_limit(32 * (set_start_[set + 1] - set_start_[set]), 1 << 30, "levels in one set");
    }
  }
  routing = {set_start_.data(), set_words_.data(), arrays.marker_low, arrays.marker_high,
             arrays.code_flags};
}

void Forest::copy_tree(const pyshap_forest_arrays& arrays, size_t tree, Layout& layout) {
  const SourceTree source{arrays, tree, static_cast<size_t>(arrays.tree_start[tree]),
                          arrays.tree_start[tree + 1] - arrays.tree_start[tree]};
  const int64_t output = arrays.tree_output ? arrays.tree_output[tree] : 0;
  check(output >= 0 && output + leaf_width <= n_outputs, "tree ", tree, " adds ", leaf_width,
        " values from output ", output, ", out of range for ", n_outputs, " outputs");

  source.cover(0);
  layout.find(source);
  depth = std::max(depth, layout.depth);

  const size_t first = nodes_.size();
  nodes_.resize(first + 2 * layout.n_splits + 1);
  Node* copies = &nodes_[first];
  for (const int32_t node : std::span(layout.splits).first(layout.n_splits)) {
    const int32_t right = arrays.right[source.start + node];
    const double left_cover = source.cover(arrays.left[source.start + node]);
    const double cover = left_cover + source.cover(right);
    const int32_t place = layout.place[node];
    copies[place] = {source.split(node), cover > 0 ? left_cover / cover : 0.5,
                     layout.place[right] - place, -1};
  }
  auto row = static_cast<int32_t>(leaf_values_.size() / leaf_width);
  leaf_values_.resize((row + layout.n_splits + 1) * leaf_width);
  double* copied = &leaf_values_[row * leaf_width];
  for (const int32_t node : std::span(layout.leaves).first(layout.n_splits + 1)) {
    copies[layout.place[node]].leaf = row++;
    const double* values = arrays.value + (source.start + node) * leaf_width;
    for (const double value : std::span(values, leaf_width)) {
      source.check_node(std::isfinite(value), node, "has a value that is not finite");
      *copied++ = value;
    }
  }
  trees.push_back({std::span(nodes_).subspan(first), static_cast<size_t>(output)});
}

}  // namespace pyshap
