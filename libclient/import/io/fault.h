#pragma once

#include <hopd/error.h>

#include <stdexcept>
#include <string>

#include "libclient/protocol/text.h"

namespace hopd::import {

// What is wrong with a file, and the remedy. A caller that knows the location fills in `where`.
struct Fault : std::runtime_error {
  explicit Fault(const std::string& message, std::string place = {}, std::uint64_t past_line = 0)
      : std::runtime_error(message), where(std::move(place)), line(past_line) {}

  std::string where;   // Such as "line 7".
  std::uint64_t line;  // Set if the reader is already past the line at fault.
};

// Returns read(), and puts `place`, such as a file's name, before the location of any Fault.
template <class Read>
auto within(const std::string& place, Read read) try {
  return read();
} catch (Fault& fault) {
  fault.where = place + (fault.where.empty() ? "" : ", ") + fault.where;
  throw;
}

inline Error error_in(const std::string& path, const Fault& fault) {
  const std::string where = fault.where.empty() ? "" : ", " + fault.where;
  return {ErrorCode::bad_file, protocol::printable(path) + where + ": " + fault.what()};
}

}  // namespace hopd::import
