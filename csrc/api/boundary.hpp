// What every C entry point does: check the arguments, and turn exceptions into a status.
#pragma once

#include <cstring>
#include <initializer_list>
#include <memory>

#include "error.hpp"
#include "forest.hpp"
#include "matrix.hpp"

struct pyshap_forest {
  std::shared_ptr<const pyshap::Forest> forest;
};

namespace pyshap {

// Records the exception being handled for pyshap_last_error.
pyshap_status status_of_exception() noexcept;

template <typename Call>
pyshap_status guard(const Call& call) noexcept {
  try {
    call();
    return PYSHAP_OK;
  } catch (...) {
    return status_of_exception();
  }
}

template <typename T>
T& not_null(T* pointer, const char* name) {
  require(pointer != nullptr, name, " must not be null.");
  return *pointer;
}

// A copy of a struct with a size field; all defaults for null. When such a struct gains a field,
// accept its earlier sizes here and leave the rest zero.
template <typename Options>
Options read_options(const Options* given, const char* name) {
  if (given == nullptr) return {};
  require(given->size == sizeof(Options), name, ".size is ", given->size, ", not ", sizeof(Options),
          ". Set it to the sizeof of the struct.");
  return *given;
}

Matrix read_matrix(const pyshap_matrix* given, size_t columns, const char* name);

void require_link(const Forest& forest);

// Checks that the caller's array has as many entries as the product of `shape`.
void check_output(const double* out, size_t length, std::initializer_list<size_t> shape);

}  // namespace pyshap
