#include "saving/files.hpp"

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <string>

#include "error.hpp"

namespace pyshap {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

void check_errno(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

File open_file(const fs::path& path, const char* mode) {
  File file(std::fopen(path.string().c_str(), mode));
  check_errno(file != nullptr);
  return file;
}

// Appends up to `count` bytes, and tells whether all were there.
bool read_more(const File& file, size_t count, Bytes& bytes) {
  const size_t before = bytes.size();
  bytes.resize(before + count);
  const size_t found = std::fread(bytes.data() + before, 1, count, file.get());
  check_errno(std::ferror(file.get()) == 0);
  bytes.resize(before + found);
  return found == count;
}

void write_and_close(File file, const Bytes& content) {
  check_errno(std::fwrite(content.data(), 1, content.size(), file.get()) == content.size());
  check_errno(std::fclose(file.release()) == 0);
}

void write_beside_and_rename(const fs::path& target, const Bytes& content) {
  const fs::path temporary =
      target.parent_path() / (".pyshap-" + std::to_string(std::random_device()()) + ".tmp");
  File file = open_file(temporary, "wbx");
  try {
    if (fs::exists(target)) {
      open_file(target, "ab");  // a read-only file stays
      fs::permissions(temporary, fs::status(target).permissions());
    }
    write_and_close(std::move(file), content);
    fs::rename(temporary, target);
  } catch (...) {
    std::error_code ignored;
    fs::remove(temporary, ignored);
    throw;
  }
}

}  // namespace

Bytes read_saved_forest(const char* path) try {
  const File file = open_file(path, "rb");
  Bytes bytes;
  bool more = read_more(file, kPreambleLength, bytes);
  // In steps, since the stated length may be wrong; and past it, to see that nothing follows.
  const uint64_t length = stated_length(bytes);
  while (more && bytes.size() <= length) more = read_more(file, size_t{1} << 16, bytes);
  return bytes;
} catch (const std::system_error& error) {
  fail(PYSHAP_FILE_ERROR, "Cannot read '", path, "': ", error.code().message().c_str(), ".");
}

void replace_file(const char* path, const Bytes& content) try {
  if (fs::exists(path) && !fs::is_regular_file(path)) {
    write_and_close(open_file(path, "wb"), content);  // a pipe or a device must not be replaced
  } else {
    write_beside_and_rename(fs::weakly_canonical(path), content);  // through a link, not over it
  }
} catch (const std::system_error& error) {
  fail(PYSHAP_FILE_ERROR, "Cannot write '", path, "': ", error.code().message().c_str(), ".");
}

}  // namespace pyshap
