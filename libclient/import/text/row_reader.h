// The rows of a text table, whether it holds edges or nodes.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "libclient/import/io/line_reader.h"
#include "libclient/import/text/columns.h"

namespace hopd::import {

// A table's first rows, from which its layout is detected. They may include a title.
struct TopRows {
  std::vector<std::string> rows;
  std::vector<std::uint64_t> lines;  // The line on which each row begins.
  std::string comment;               // The last comment above the rows.
  std::optional<char> separator;     // Set if the file has a "sep=" line.
};

// Whether `line` starts with '#', '%' or "// ".
bool starts_like_comment(std::string_view line);

// Skips blank rows and comments, and joins the lines of a quoted field. It reads a table's part
// files one after another, and counts their lines through. Throws Fault.
class RowReader {
 public:
  // `is_comment` decides about each line for which starts_like_comment is true.
  RowReader(Input& input, std::function<bool(std::string_view)> is_comment);

  TopRows top();

  // Valid until the next call.
  std::optional<std::string_view> next();

  // Calls `take` with the rows of `top` from `first` on, and then with all others. Skips headers.
  template <class Take>
  void for_each(const TopRows& top, std::size_t first, Take take) {
    for (std::size_t i = first; i < top.rows.size(); ++i) {
      hold_line(top.lines[i]);
      if (!repeats_header(top.rows[i])) take(top.rows[i]);
    }
    while (const std::optional<std::string_view> row = next()) {
      if (!repeats_header(*row)) take(*row);
    }
  }

  // `first_row` is the row below the header.
  void set_header(std::string header, std::string_view first_row, char separator);

  // Concatenated files repeat the header. Throws if a part file starts with a different header.
  bool repeats_header(std::string_view row) const {
    return !header_.empty() && (row == header_ || (!parts_.empty() && heads_part(row)));
  }

  bool has_rows() const { return !first_rows_.empty(); }
  double share_read() const;

  // Returns the line on which the current row began.
  std::uint64_t line() const { return held_line_ != 0 ? held_line_ : lines_.number(); }

  // Makes `number` the current line until the next row is read, or until this is called with 0.
  void hold_line(std::uint64_t number) { held_line_ = number; }

  // Returns a location such as "line 7", after the part file's name if there are several.
  std::string place_of(std::uint64_t line) const;

  // Advances the line number past a line that the caller read directly from the input.
  void count_line() { lines_.count_line(); }

  // Returns read(), and gives any Fault its own line as its place, or else the current row's.
  template <class Read>
  auto naming_the_line(Read read) try {
    return read();
  } catch (Fault& fault) {
    if (fault.where.empty()) fault.where = place_of(fault.line != 0 ? fault.line : line());
    throw;
  }

 private:
  std::optional<std::string_view> next_in_part();
  std::string_view joined(std::string_view first);
  bool heads_part(std::string_view row) const;

  Input& input_;
  std::vector<Input::Part> parts_;
  std::vector<std::uint64_t> lines_before_{0};  // The lines before each opened part.
  std::vector<std::uint64_t> first_rows_;       // The line of each part's first row.
  LineReader lines_;
  std::function<bool(std::string_view)> is_comment_;
  std::string last_comment_;
  std::string joined_;
  std::uint64_t held_line_ = 0;
  std::string header_;
  char separator_ = kBlanks;
  bool rows_have_numbers_ = false;
};

}  // namespace hopd::import
