// What the engines sum, and a list that gives each such thing a number.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace pyshap {

// What a line of the sums holds: a player's value, or the whole interaction of two, on an output.
struct Effect {
  static constexpr int32_t kPadding = -1;  // as a player: a line that nobody reads

  int32_t player;
  int32_t other;  // `player` again for a value
  int32_t output;

  bool operator==(const Effect&) const = default;
};

// Distinct effects, in the order of their first mention.
class EffectList {
 public:
  uint32_t number_of(Effect effect) {
    if (2 * items_.size() >= slots_.size()) {
      slots_.assign(std::max<size_t>(256, 4 * slots_.size()), 0);
      for (uint32_t number = 0; number < items_.size(); ++number)
        slot_of(items_[number]) = number + 1;
    }
    uint32_t& slot = slot_of(effect);
    if (slot == 0) {
      items_.push_back(effect);
      slot = static_cast<uint32_t>(items_.size());
    }
    return slot - 1;
  }

  const std::vector<Effect>& items() const { return items_; }

 private:
  uint32_t& slot_of(Effect effect) {
    const uint64_t mixed = effect.player * 0x9e3779b97f4a7c15 + effect.other * 0xc2b2ae3d27d4eb4f +
                           effect.output * 0x165667b19e3779f9U;
    for (size_t at = mixed >> 32;; ++at) {
      uint32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot == 0 || items_[slot - 1] == effect) return slot;
    }
  }

  std::vector<Effect> items_;
  std::vector<uint32_t> slots_;  // an open hash table of numbers plus one
};

}  // namespace pyshap
