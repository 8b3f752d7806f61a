#pragma once

#include <optional>
#include <string_view>

#include "libclient/import/io/fault.h"
#include "libclient/import/io/input.h"

namespace hopd::import {

// Splits an input into lines. Throws Fault if a line is too long or is not UTF-8 text.
class LineReader {
 public:
  explicit LineReader(Input& input) : input_(input) {}

  // Returns the next line without its LF, CRLF or CR. The view is valid until the next call.
  std::optional<std::string_view> next();

  std::uint64_t number() const { return number_; }

  // Advances the line number past a line that the caller read directly from the input.
  void count_line() { ++number_; }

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
