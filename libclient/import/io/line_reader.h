#pragma once

#include <optional>
#include <string_view>

#include "libclient/import/io/fault.h"
#include "libclient/import/io/input.h"

namespace hopd::import {

// Throws Fault for what is not lines of text.
class LineReader {
 public:
  explicit LineReader(Input& input) : input_(input) {}

  // In UTF-8, without its end, which is LF, CRLF or CR. Valid until the next call.
  std::optional<std::string_view> next();

  std::uint64_t number() const { return number_; }

  // For a caller that takes whole lines from the input itself.
  void count(std::uint64_t lines) { number_ += lines; }

  // Returns read(), and gives any Fault the current line as its place.
  template <class Read>
  auto naming_the_line(Read read) try {
    return read();
  } catch (Fault& fault) {
    if (fault.where.empty()) fault.where = "line " + std::to_string(number_);
    throw;
  }

 private:
  Input& input_;
  std::uint64_t number_ = 0;
};

}  // namespace hopd::import
