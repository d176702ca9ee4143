// The bytes of a saved forest. docs/embedding.md gives the layout.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "forest.hpp"

namespace pyshap {

using Bytes = std::vector<unsigned char>;

// The signature, the version and the length, which every version of the format starts with.
constexpr size_t kPreambleLength = 20;

// The length of the whole file that starts with these bytes. Throws unless this release reads it.
uint64_t stated_length(std::span<const unsigned char> start);

Bytes serialize(const Forest& forest);

std::shared_ptr<const Forest> deserialize(std::span<const unsigned char> file);

}  // namespace pyshap
