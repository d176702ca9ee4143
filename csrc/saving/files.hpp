// Saved forests on disk. A file that cannot be read or written gives PYSHAP_FILE_ERROR.
#pragma once

#include "saving/format.hpp"

namespace pyshap {

// Stops after the first bytes of a file that is no saved forest.
Bytes read_saved_forest(const char* path);

// A file that exists is replaced only by a complete new one.
void replace_file(const char* path, const Bytes& content);

}  // namespace pyshap
