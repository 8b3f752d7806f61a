#include "libclient/import/row_reader.h"

#include <utility>

#include "libclient/import/fields.h"

namespace hopd::import {
namespace {

// Whether a quoted field is open at the line's end. The separator may not be known yet, so a field
// begins after any that the line could have.
bool ends_in_quotes(std::string_view line, bool is_open) {
  constexpr std::string_view kMarks = "\t,;|";
  if (line.find('"') == std::string_view::npos) return is_open;
  const bool spaces_separate = line.find_first_of(kMarks) == std::string_view::npos;
  bool may_open = true;
  for (const char c : line) {
    if (c == '"') {
      // A doubled quote closes the field, and opens it again.
      may_open = std::exchange(is_open, !is_open && may_open);
    } else if (!is_open && (c != ' ' || spaces_separate)) {
      may_open = c == ' ' || kMarks.find(c) != std::string_view::npos;
    }
  }
  return is_open;
}

}  // namespace

TopRows RowReader::top() {
  constexpr std::size_t kTopRows = 12;
  TopRows top;
  for (std::optional<std::string_view> row; top.rows.size() < kTopRows && (row = next());) {
    const bool names_separator = row->size() >= 5 && row->starts_with("sep=") &&
                                 row->find_first_not_of((*row)[4], 4) == std::string_view::npos;
    if (top.rows.empty() && names_separator) {  // Excel's way to say so.
      top.separator = row->back();
      continue;
    }
    if (top.rows.empty()) top.comment = last_comment_;
    top.rows.emplace_back(*row);
    top.lines.push_back(line());
  }
  return top;
}

std::optional<std::string_view> RowReader::next() {
  joined_from_ = 0;
  while (const std::optional<std::string_view> line = lines_.next()) {
    const std::string_view text = trimmed(*line);
    if ((text.starts_with('#') || text.starts_with('%') || text.starts_with("// ")) &&
        is_comment_(text)) {
      last_comment_ = text;
    } else if (ends_in_quotes(*line, false)) {
      return joined(*line);
    } else if (text.find_first_not_of(",;|\t \"") != std::string_view::npos) {
      return line;
    }
  }
  return std::nullopt;
}

std::string_view RowReader::joined(std::string_view first) {
  joined_ = first;
  joined_from_ = lines_.number();
  for (bool is_open = true; is_open;) {
    const std::optional<std::string_view> line = lines_.next();
    if (!line || joined_.size() > most_bytes_) throw Fault("a quote is not closed. Close it.");
    (joined_ += '\n') += *line;
    is_open = ends_in_quotes(*line, true);
  }
  return joined_;
}

}  // namespace hopd::import
