#include "libclient/import/text/columns.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "libclient/import/io/fault.h"

namespace hopd::import {
namespace {

constexpr std::size_t kMostShownColumns = 12;

}  // namespace

Cells try_split(std::string_view line, char separator) try {
  FieldSplitter splitter;
  const auto& fields = splitter.split(line, separator);
  return {fields.begin(), fields.end()};
} catch (const Fault&) {
  return {};
}

std::optional<std::size_t> column_named(const std::string& wanted, const Cells& header) {
  auto named = std::ranges::find(header, wanted);
  if (named == header.end()) named = std::ranges::find(header, lowered(wanted), lowered);
  if (named == header.end()) return std::nullopt;
  return named - header.begin();
}

std::size_t column_called(const std::string& wanted, const Cells& header, std::size_t columns) {
  if (const auto named = column_named(wanted, header)) return *named;
  if (is_integer(wanted)) return column_numbered(wanted, columns);
  const std::string names = protocol::quote(fmt::format("{}", fmt::join(header, ", ")));
  throw Fault(fmt::format("no column is named {}. Give a number from 1{}.", protocol::quote(wanted),
                          header.empty() ? "" : ", or one of " + names));
}

std::size_t column_numbered(std::string_view text, std::size_t columns) {
  const std::size_t number = protocol::number_in<std::size_t>(text).value_or(0);
  if (number >= 1 && number <= columns) return number - 1;
  throw Fault(fmt::format("there is no column {}. Give a number from 1 to {}.",
                          protocol::quote(text), columns));
}

Cells names_in_comment(std::string_view comment, char separator, std::size_t columns) {
  comment.remove_prefix(std::min(comment.find_first_not_of("#%/ "), comment.size()));
  Cells names = try_split(comment, separator);
  return names.size() == columns && std::ranges::none_of(names, is_number) ? names : Cells();
}

std::string column_label(const Cells& header, std::size_t column) {
  const bool has_name = !header.empty() && !header[column].empty();
  return has_name ? protocol::quote(header[column]) : std::to_string(column + 1);
}

std::string column_labels(const Cells& header, const std::vector<std::size_t>& columns) {
  std::vector<std::string> labels;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const bool is_in_run = i > 0 && i + 1 < columns.size() && columns.size() > kMostShownColumns &&
                           columns[i + 1] == columns[i - 1] + 2;
    if (!is_in_run) {
      labels.push_back(column_label(header, columns[i]));
    } else if (labels.back() != "...") {
      labels.emplace_back("...");
    }
  }
  return fmt::format("{}", fmt::join(labels, ", "));
}

Fault showing_rows(const Fault& fault, std::span<const std::string> rows, char separator) {
  constexpr std::size_t kShownRows = 3;
  std::vector<std::string> shown;
  for (const std::string& row : rows.first(std::min(rows.size(), kShownRows))) {
    Cells cells = try_split(row, separator);
    if (cells.empty()) return fault;
    if (cells.size() > kMostShownColumns) {
      cells.resize(kMostShownColumns);
      cells.back() = "...";
    }
    shown.push_back(protocol::quote(fmt::format("{}", fmt::join(cells, " | "))));
  }
  return Fault(
      fmt::format("{} The first rows were read as {}.", fault.what(), fmt::join(shown, ", ")),
      fault.where);
}

}  // namespace hopd::import
