#include "api/boundary.hpp"

#include <cstdio>
#include <new>

#include "dispatch.hpp"

namespace pyshap {
namespace {

// A fixed buffer: reporting a failed allocation must not allocate.
thread_local char last_error[1024];

pyshap_status record(pyshap_status status, const char* message) {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

}  // namespace

pyshap_status status_of_exception() noexcept {
  constexpr const char* kNoMemory = "Out of memory. Use fewer rows in a call, or fewer threads.";
  try {
    throw;
  } catch (const Error& error) {
    return record(error.status, error.what());
  } catch (const std::bad_alloc&) {
    return record(PYSHAP_OUT_OF_MEMORY, kNoMemory);
  } catch (const std::length_error&) {
    return record(PYSHAP_OUT_OF_MEMORY, kNoMemory);
  } catch (const std::exception& error) {
    return record(PYSHAP_INTERNAL_ERROR, error.what());
  } catch (...) {
    return record(PYSHAP_INTERNAL_ERROR, "A callback threw an exception.");
  }
}

Matrix read_matrix(const pyshap_matrix* given, size_t columns, const char* name) {
  const pyshap_matrix& x = not_null(given, name);
  require(x.dtype == PYSHAP_FLOAT64 || x.dtype == PYSHAP_FLOAT32, name,
          ".dtype must be PYSHAP_FLOAT64 or PYSHAP_FLOAT32.");
  require(x.columns == columns, name, " has ", x.columns, " columns, but ", columns,
          " are expected.");
  require(x.data != nullptr || x.rows == 0 || x.columns == 0, name, ".data must not be null.");
  require(x.column_stride != 0 || x.columns <= 1 || x.rows == 0, name,
          ".column_stride is 0. Set the strides, in bytes.");
  return {static_cast<const char*>(x.data), x.rows, x.columns, x.row_stride, x.column_stride,
          x.dtype == PYSHAP_FLOAT32};
}

void require_link(const Forest& forest) {
  require(forest.has_link,
          "This model's response is no known function of its margin. Ask for the margin.");
}

void check_output(const double* out, size_t length, std::initializer_list<size_t> shape) {
  size_t needed = 1;
  for (const size_t extent : shape) {
    require(!__builtin_mul_overflow(needed, extent, &needed),
            "The result is too large to address. Use fewer rows in a call.");
  }
  require(length == needed, "The output has ", length, " entries, but the result has ", needed,
          ".");
  require(out != nullptr || needed == 0, "The output must not be null.");
}

}  // namespace pyshap

int32_t pyshap_abi_version() { return PYSHAP_ABI_VERSION; }

const char* pyshap_version() { return PYSHAP_VERSION_TEXT; }

const char* pyshap_last_error() { return pyshap::last_error; }

const char* pyshap_instruction_set(size_t rank) { return pyshap::supported_instruction_set(rank); }
