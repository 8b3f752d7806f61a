// The rows of a text table, whether it holds edges or nodes.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "libclient/import/line_reader.h"

namespace hopd::import {

// Enough of a table to tell its layout by. A title may still stand among the rows.
struct TopRows {
  std::vector<std::string> rows;
  std::vector<std::uint64_t> lines;  // Where each begins.
  std::string comment;               // The last one above them.
  std::optional<char> separator;     // If the file names one.
};

// Skips blank rows and comments, and joins the lines of a quoted field. Throws Fault.
class RowReader {
 public:
  // `is_comment` is asked about each line that starts like one.
  RowReader(Input& input, std::function<bool(std::string_view)> is_comment)
      : lines_(input), most_bytes_(input.limits().line_bytes), is_comment_(std::move(is_comment)) {}

  TopRows top();

  // Valid until the next call.
  std::optional<std::string_view> next();

  // Where the last row began.
  std::uint64_t line() const { return joined_from_ != 0 ? joined_from_ : lines_.number(); }

  // For a caller that takes whole lines from the input itself.
  void count(std::uint64_t lines) { lines_.count(lines); }

 private:
  std::string_view joined(std::string_view first);

  LineReader lines_;
  std::uint64_t most_bytes_;
  std::function<bool(std::string_view)> is_comment_;
  std::string last_comment_;
  std::string joined_;
  std::uint64_t joined_from_ = 0;
};

}  // namespace hopd::import
