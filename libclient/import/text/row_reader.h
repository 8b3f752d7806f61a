// The rows of a text table, whether it holds edges or nodes.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "libclient/import/io/line_reader.h"
#include "libclient/import/text/columns.h"

namespace hopd::import {

// Enough of a table to tell its layout by. A title may still stand among the rows.
struct TopRows {
  std::vector<std::string> rows;
  std::vector<std::uint64_t> lines;  // Where each begins.
  std::string comment;               // The last one above them.
  std::optional<char> separator;     // If the file names one.
};

// With '#', '%' or "// ".
bool starts_like_comment(std::string_view line);

// Skips blank rows and comments, and joins the lines of a quoted field. It reads a table's part
// files one after another, and counts their lines through. Throws Fault.
class RowReader {
 public:
  // `is_comment` is asked about each line that starts like one.
  RowReader(Input& input, std::function<bool(std::string_view)> is_comment);

  TopRows top();

  // Valid until the next call.
  std::optional<std::string_view> next();

  // `first_row` is the one below it.
  void set_header(std::string header, std::string_view first_row, char separator);

  // Files that were joined repeat the header. A part that starts with another one is refused.
  bool repeats_header(std::string_view row, std::uint64_t line) const {
    return !header_.empty() && (row == header_ || (!parts_.empty() && heads_part(row, line)));
  }

  bool has_rows() const { return !first_rows_.empty(); }
  double share_read() const;

  // Where the last row began.
  std::uint64_t line() const { return joined_from_ != 0 ? joined_from_ : lines_.number(); }

  // "line 7", with its part file's name.
  std::string place_of(std::uint64_t line) const;

  // For a caller that takes whole lines from the input itself.
  void count(std::uint64_t lines) { lines_.count(lines); }

 private:
  std::optional<std::string_view> next_in_part();
  std::string_view joined(std::string_view first);
  bool heads_part(std::string_view row, std::uint64_t line) const;

  Input& input_;
  std::vector<Input::Part> parts_;
  std::vector<std::uint64_t> lines_before_{0};  // Each part that has been opened.
  std::vector<std::uint64_t> first_rows_;       // Their lines.
  LineReader lines_;
  std::function<bool(std::string_view)> is_comment_;
  std::string last_comment_;
  std::string joined_;
  std::uint64_t joined_from_ = 0;
  std::string header_;
  char separator_ = kBlanks;
  bool rows_have_numbers_ = false;
};

}  // namespace hopd::import
