#include "libclient/import/text/row_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "libclient/import/text/fields.h"

namespace hopd::import {
namespace {

// A row of only separators and quotes counts as blank.
bool is_content(char c) {
  return c != ',' && c != ';' && c != '|' && c != '\t' && c != ' ' && c != '"';
}

// Whether a quoted field is open at the line's end. The separator may not be known yet, so a field
// may begin after any of the possible separators.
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

bool starts_like_comment(std::string_view line) {
  const std::string_view text = trimmed(line);
  return text.starts_with('#') || text.starts_with('%') || text.starts_with("// ");
}

RowReader::RowReader(Input& input, std::function<bool(std::string_view)> is_comment)
    : input_(input),
      parts_(std::move(input.parts)),
      lines_(input),
      is_comment_(std::move(is_comment)) {}

TopRows RowReader::top() {
  constexpr std::size_t kTellingRows = 12;
  constexpr std::size_t kMostRows = 1000;
  TopRows top;
  std::size_t telling = 0;
  for (std::optional<std::string_view> row;
       telling < kTellingRows && top.rows.size() < kMostRows && (row = next());) {
    const bool names_separator = row->size() >= 5 && row->starts_with("sep=") &&
                                 row->find_first_not_of((*row)[4], 4) == std::string_view::npos;
    if (top.rows.empty() && names_separator) {  // Excel writes such a line.
      top.separator = row->back();
      continue;
    }
    if (top.rows.empty()) top.comment = last_comment_;
    if (top.rows.empty() || (!starts_like_comment(*row) && *row != top.rows.front())) ++telling;
    top.rows.emplace_back(*row);
    top.lines.push_back(line());
  }
  return top;
}

std::optional<std::string_view> RowReader::next() {
  for (bool starts_part = !has_rows();; starts_part = true) {
    const std::optional<std::string_view> row = next_in_part();
    if (row && starts_part) first_rows_.push_back(line());
    if (row || lines_before_.size() >= parts_.size()) return row;
    lines_before_.push_back(lines_.number());
    input_ = parts_[lines_before_.size() - 1].open();
  }
}

std::optional<std::string_view> RowReader::next_in_part() {
  held_line_ = 0;
  while (const std::optional<std::string_view> line = lines_.next()) {
    const std::string_view text = trimmed(*line);
    if (starts_like_comment(text) && is_comment_(text)) {
      last_comment_ = text;
    } else if (ends_in_quotes(*line, false)) {
      return joined(*line);
    } else if (std::ranges::any_of(text, is_content)) {
      return line;
    }
  }
  return std::nullopt;
}

std::string_view RowReader::joined(std::string_view first) {
  joined_ = first;
  held_line_ = lines_.number();
  for (bool is_open = true; is_open;) {
    const std::optional<std::string_view> line = lines_.next();
    if (!line || joined_.size() > input_.limits().line_bytes)
      throw Fault("a quote is not closed. Close it.");
    (joined_ += '\n') += *line;
    is_open = ends_in_quotes(*line, true);
  }
  return joined_;
}

void RowReader::set_header(std::string header, std::string_view first_row, char separator) {
  header_ = std::move(header);
  separator_ = separator;
  rows_have_numbers_ = std::ranges::any_of(try_split(first_row, separator), is_number);
}

bool RowReader::heads_part(std::string_view row) const {
  if (!std::ranges::binary_search(first_rows_, line())) return false;
  const Cells cells = try_split(row, separator_);
  Cells names = try_split(header_, separator_);
  if (std::ranges::equal(cells, names, {}, lowered, lowered)) return true;
  std::ranges::sort(names);
  const auto is_name = [&](const std::string& cell) {
    return !cell.empty() && !is_number(cell) && std::ranges::binary_search(names, cell);
  };
  if (std::ranges::none_of(cells, is_name) &&
      (!rows_have_numbers_ || std::ranges::any_of(cells, is_number)))
    return false;
  throw Fault(fmt::format(
      "this part starts with {}, but the first with {}. Save all with the same columns.",
      protocol::quote(row), protocol::quote(header_)));
}

double RowReader::share_read() const {
  return (static_cast<double>(lines_before_.size() - 1) + input_.share_read()) /
         static_cast<double>(std::max<std::size_t>(parts_.size(), 1));
}

std::string RowReader::place_of(std::uint64_t line) const {
  if (parts_.empty()) return fmt::format("line {}", line);
  const auto before = std::ranges::lower_bound(lines_before_, std::max<std::uint64_t>(line, 1)) - 1;
  return fmt::format("{}, line {}",
                     protocol::printable(parts_[before - lines_before_.begin()].name),
                     line - *before);
}

}  // namespace hopd::import
