// The one exception type of the library. The C entry points turn it into a status.
#pragma once

#include <sstream>
#include <stdexcept>

#include "pyshap.h"

namespace pyshap {

struct Error : std::runtime_error {
  Error(pyshap_status code, const std::string& message) : runtime_error(message), status(code) {}
  pyshap_status status;
};

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(pyshap_status status, Parts... parts) {
  std::ostringstream message;
  message.precision(12);
  (message << ... << parts);
  throw Error(status, message.str());
}

template <typename... Parts>
void require(bool holds, Parts... message) {
  if (!holds) fail(PYSHAP_INVALID_ARGUMENT, message...);
}

}  // namespace pyshap
