#include "saving/format.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "error.hpp"

namespace pyshap {
namespace {

// The last four bytes change if the file is ever treated as text.
constexpr std::array<unsigned char, 8> kSignature = {0x89, 'P', 'S', 'F', '\r', '\n', 0x1a, '\n'};
constexpr uint32_t kVersion = 1;
constexpr size_t kChecksumLength = 4;

// A node's first byte: kLeaf, or a split's flags.
constexpr uint8_t kSplitFlags = PYSHAP_MISSING_LEFT | PYSHAP_MARKER_IS_MISSING;
constexpr uint8_t kCategorical = 4;
constexpr uint8_t kLeaf = 128;

template <typename... Parts>
void check(bool holds, Parts... cause) {
  if (holds) return;
  fail(PYSHAP_INVALID_MODEL, "The saved forest is damaged: ", cause...,
       ". Copy it again in binary mode, or save it anew.");
}

// CRC-32 as in zlib and PNG.
uint32_t checksum(std::span<const unsigned char> bytes) {
  static constexpr auto kRemainders = [] {
    std::array<uint32_t, 256> remainders{};
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t rest = byte;
      for (int bit = 0; bit < 8; ++bit) rest = (rest >> 1) ^ (rest & 1 ? 0xedb88320 : 0);
      remainders[byte] = rest;
    }
    return remainders;
  }();
  uint32_t sum = ~0U;
  for (const unsigned char byte : bytes) sum = (sum >> 8) ^ kRemainders[(sum ^ byte) & 0xff];
  return ~sum;
}

// Turns this machine's byte order into the file's, and back.
template <size_t length>
std::array<unsigned char, length> little_endian(std::array<unsigned char, length> bytes) {
  if constexpr (std::endian::native == std::endian::big) std::ranges::reverse(bytes);
  return bytes;
}

// Callers name the type, which is part of the format.
template <typename T>
void put(Bytes& out, std::type_identity_t<T> number) {
  const auto bytes = std::bit_cast<std::array<unsigned char, sizeof(T)>>(number);
  for (const unsigned char byte : little_endian(bytes)) out.push_back(byte);
}

struct Reader {
  std::span<const unsigned char> rest;

  template <typename T>
  T get() {
    std::array<unsigned char, sizeof(T)> bytes{};
    check(rest.size() >= bytes.size(), "it ends too soon");
    std::ranges::copy(rest.first(bytes.size()), bytes.begin());
    rest = rest.subspan(bytes.size());
    return std::bit_cast<T>(little_endian(bytes));
  }

  // Comes before each allocation, so that a small file cannot ask for much memory.
  void expect(uint64_t count, size_t bytes_each) const {
    check(count <= rest.size() / bytes_each, "its counts exceed its length");
  }

  template <typename T>
  std::vector<T> array(uint64_t count) {
    expect(count, sizeof(T));
    std::vector<T> numbers(count);
    for (T& number : numbers) number = get<T>();
    return numbers;
  }
};

void put_node(Bytes& out, const Forest& forest, const Node& node) {
  if (node.is_leaf()) {
    put<uint8_t>(out, kLeaf);
    for (size_t k = 0; k < forest.leaf_width; ++k) put<double>(out, forest.leaf_values(node)[k]);
    return;
  }
  const Split& split = node.split;
  put<uint8_t>(out, static_cast<uint8_t>((split.missing_left ? PYSHAP_MISSING_LEFT : 0) |
                                         (split.marker_is_missing ? PYSHAP_MARKER_IS_MISSING : 0) |
                                         (split.set >= 0 ? kCategorical : 0)));
  put<uint32_t>(out, split.column);
  split.set >= 0 ? put<int32_t>(out, split.set) : put<double>(out, split.threshold);
  put<double>(out, node.left_share);
}

// The trees as plain arrays, so that a file passes the same validation as any caller's forest.
class TreeArrays {
 public:
  TreeArrays(Reader& in, pyshap_forest_arrays& arrays) : width_(arrays.leaf_width) {
    const size_t n_nodes = arrays.n_nodes;
    in.expect((n_nodes + 1) / 2, 1 + sizeof(double) * width_);  // over half the nodes are leaves
    nodes_ = {std::vector<int32_t>(n_nodes, -1), std::vector<int32_t>(n_nodes, -1),
              std::vector<int32_t>(n_nodes),     std::vector<int32_t>(n_nodes, -1),
              std::vector<uint8_t>(n_nodes),     std::vector<double>(n_nodes),
              std::vector<double>(n_nodes, 1),   std::vector<double>(n_nodes * width_)};
    for (size_t tree = 0; tree < arrays.n_trees; ++tree) read_tree(in);
    check(in.rest.empty() && count_ == n_nodes, "its trees do not fill it");
    arrays.tree_start = tree_start_.data();
    arrays.tree_output = tree_output_.data();
    arrays.left = nodes_.left.data();
    arrays.right = nodes_.right.data();
    arrays.column = nodes_.column.data();
    arrays.category_set = nodes_.category_set.data();
    arrays.split_flags = nodes_.split_flags.data();
    arrays.threshold = nodes_.threshold.data();
    arrays.cover = nodes_.cover.data();
    arrays.value = nodes_.value.data();
  }

 private:
  void read_tree(Reader& in) {
    tree_output_.push_back(in.get<int32_t>());
    const size_t root = count_;
    // A child still to come: where its parent notes it, and its cover.
    int32_t no_parent = 0;
    std::vector<std::pair<int32_t*, double>> pending{{&no_parent, 1}};
    while (!pending.empty()) {
      check(count_ < nodes_.left.size(), "it holds more nodes than it states");
      const size_t node = count_++;
      *pending.back().first = static_cast<int32_t>(node - root);
      nodes_.cover[node] = pending.back().second;
      pending.pop_back();
      const auto tag = in.get<uint8_t>();
      if (tag == kLeaf) {
        for (size_t k = 0; k < width_; ++k) nodes_.value[node * width_ + k] = in.get<double>();
        continue;
      }
      read_split(in, tag, node);
      // share + (1 - share) rounds to exactly 1, so the forest gets each share back bit for bit.
      const auto share = in.get<double>();
      pending.emplace_back(&nodes_.right[node], 1 - share);
      pending.emplace_back(&nodes_.left[node], share);
    }
    tree_start_.push_back(static_cast<int64_t>(count_));
  }

  void read_split(Reader& in, uint8_t tag, size_t node) {
    check(tag <= (kSplitFlags | kCategorical), "a node is of no known kind");
    nodes_.split_flags[node] = tag & kSplitFlags;
    nodes_.column[node] = in.get<int32_t>();
    if (tag & kCategorical) {
      nodes_.category_set[node] = in.get<int32_t>();
      check(nodes_.category_set[node] >= 0, "a category split has no set");
    } else {
      nodes_.threshold[node] = in.get<double>();
    }
  }

  size_t width_;
  size_t count_ = 0;
  std::vector<int64_t> tree_start_{0};
  std::vector<int32_t> tree_output_;
  struct {
    std::vector<int32_t> left, right, column, category_set;
    std::vector<uint8_t> split_flags;
    std::vector<double> threshold, cover, value;
  } nodes_;
};

}  // namespace

uint64_t stated_length(std::span<const unsigned char> start) {
  if (start.size() < 4 || !std::ranges::equal(start.first(4), std::span(kSignature).first(4))) {
    fail(PYSHAP_INVALID_MODEL, "This is ", start.empty() ? "empty, and " : "", "no saved forest. ",
         "Write one with pyshap_forest_save, or with Forest.export in Python.");
  }
  check(start.size() >= kPreambleLength, "it ends too soon");
  check(std::ranges::equal(start.first(kSignature.size()), kSignature), "its line ends changed");
  Reader in{start.subspan(kSignature.size())};
  const auto version = in.get<uint32_t>();
  if (version > kVersion) {
    fail(PYSHAP_INVALID_MODEL, "The saved forest has format version ", version,
         ", but this release reads up to ", kVersion, ". Upgrade pyshap.");
  }
  check(version > 0, "its version is 0");
  return in.get<uint64_t>();
}

Bytes serialize(const Forest& forest) {
  size_t n_nodes = 0;
  for (const Tree& tree : forest.trees) n_nodes += tree.nodes.size();
  Bytes out(kPreambleLength);
  for (const size_t count : {forest.trees.size(), n_nodes, forest.n_columns, forest.n_outputs,
                             forest.leaf_width, forest.set_start().size() - 1}) {
    put<uint32_t>(out, static_cast<uint32_t>(count));  // the forest's limits are lower
  }
  put<int32_t>(out, forest.has_link ? forest.link : PYSHAP_NO_LINK);
  put<uint32_t>(out, forest.routing.code_flags);
  put<double>(out, forest.link_scale);
  put<double>(out, forest.routing.marker_low);
  put<double>(out, forest.routing.marker_high);
  for (const double start : forest.base) put<double>(out, start);
  for (const int64_t start : forest.set_start()) put<int64_t>(out, start);
  for (const uint32_t word : forest.set_words()) put<uint32_t>(out, word);
  for (const Tree& tree : forest.trees) {
    put<uint32_t>(out, static_cast<uint32_t>(tree.first_output));
    for (const Node& node : tree.nodes) put_node(out, forest, node);
  }
  Bytes preamble(kSignature.begin(), kSignature.end());
  put<uint32_t>(preamble, kVersion);
  put<uint64_t>(preamble, out.size() + kChecksumLength);
  std::ranges::copy(preamble, out.begin());
  put<uint32_t>(out, checksum(out));
  return out;
}

std::shared_ptr<const Forest> deserialize(std::span<const unsigned char> file) {
  const uint64_t length = stated_length(file);
  check(file.size() >= length, "only ", file.size(), " of its ", length, " bytes are there");
  check(file.size() == length, "it goes on after its ", length, " bytes");
  check(length >= kPreambleLength + kChecksumLength, "it ends too soon");
  const auto content = file.first(file.size() - kChecksumLength);
  check(Reader{file.last(kChecksumLength)}.get<uint32_t>() == checksum(content),
        "its checksum is wrong");

  Reader in{content.subspan(kPreambleLength)};
  pyshap_forest_arrays arrays{};
  for (size_t* count : {&arrays.n_trees, &arrays.n_nodes, &arrays.n_columns, &arrays.n_outputs,
                        &arrays.leaf_width, &arrays.n_sets}) {
    *count = in.get<uint32_t>();
  }
  check(arrays.n_outputs > 0 && arrays.leaf_width > 0, "it has no outputs");
  arrays.link = in.get<int32_t>();
  arrays.code_flags = in.get<uint32_t>();
  arrays.link_scale = in.get<double>();
  arrays.marker_low = in.get<double>();
  arrays.marker_high = in.get<double>();
  const auto base = in.array<double>(arrays.n_outputs);
  const auto set_start = in.array<int64_t>(uint64_t{arrays.n_sets} + 1);
  const auto set_words = in.array<uint32_t>(set_start.back());
  arrays.base = base.data();
  arrays.set_start = set_start.data();
  arrays.set_words = set_words.data();
  arrays.n_set_words = set_words.size();
  const TreeArrays trees(in, arrays);
  return std::make_shared<const Forest>(arrays);
}

}  // namespace pyshap
