#include "response/partings.hpp"

#include <bit>

#include "predict.hpp"

namespace pyshap {
namespace {

template <typename Visit>
void for_lanes(uint64_t lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

}  // namespace

Partings::Partings(const Game& game) : game_(game), settled_(game.n_players) {}

void Partings::set_row(const Matrix& x, size_t row) {
  x_ = &x;
  row_ = row;
}

void Partings::find(const Tile& tile, uint64_t partners) {
  tile_ = &tile;
  for (std::vector<Branch>& branches : branches_) branches.clear();
  for (const Tree& tree : game_.forest.trees) {
    open(partners, -1);
    visit(tree.nodes.data(), partners);
  }
}

void Partings::open(uint64_t partners, int32_t player) {
  for_lanes(partners, [&](size_t lane) {
    const auto index = static_cast<uint32_t>(branches_[lane].size());
    Branch& branch = branches_[lane].emplace_back();
    branch.player = player;
    branch.outer = current_[lane];
    current_[lane] = index;
  });
}

void Partings::visit(const Node* node, uint64_t partners) {
  if (node->is_leaf()) {
    return for_lanes(partners, [&](size_t lane) { branches_[lane][current_[lane]].leaf = node; });
  }
  const Node* own_child = next_node(game_.forest, node, *x_, row_);
  const bool goes_left = own_child == node + 1;
  const uint64_t differ =
      partners & (game_.rows_going_left(node->split, *tile_) ^ -uint64_t{goes_left});
  const int32_t player = game_.player_of(node->split);
  Settled& settled = settled_[player];
  const Settled before = settled;
  const uint64_t parting = differ & ~before.joined & ~before.absent;
  if (const uint64_t following = partners & ~(differ & before.absent)) {
    open(parting, player);
    settled.joined |= parting;
    visit(own_child, following);
    settled.joined = before.joined;
    for_lanes(parting,
              [&](size_t lane) { current_[lane] = branches_[lane][current_[lane]].outer; });
  }
  if (const uint64_t leaving = differ & ~before.joined) {
    settled.absent |= parting;
    visit(node + (goes_left ? node->right : 1), leaving);
    settled.absent = before.absent;
  }
}

}  // namespace pyshap
