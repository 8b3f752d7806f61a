#pragma once

#include <hopd/error.h>

#include <stdexcept>
#include <string>

#include "libclient/protocol/text.h"

namespace hopd::import {

// What is wrong with a file, and the remedy. A caller that knows the location fills in `where`.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;

  std::string where;       // Such as "line 7".
  std::uint64_t line = 0;  // Set if the reader is already past the line at fault.
};

inline Error error_in(const std::string& path, const Fault& fault) {
  const std::string where = fault.where.empty() ? "" : ", " + fault.where;
  return {ErrorCode::bad_file, protocol::printable(path) + where + ": " + fault.what()};
}

}  // namespace hopd::import
