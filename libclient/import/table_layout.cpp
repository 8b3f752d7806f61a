#include "libclient/import/table_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "libclient/import/fault.h"
#include "libclient/import/fields.h"
#include "libclient/protocol/text.h"

namespace hopd::import {
namespace {

using Row = std::vector<std::string>;
using Columns = std::pair<std::size_t, std::size_t>;

struct Separator {
  char character;
  const char* name;
};

// In order of trust: a comma may be a decimal one, and a space part of a name.
constexpr std::array kSeparators{Separator{'\t', "tabs"}, Separator{';', "semicolons"},
                                 Separator{',', "commas"}, Separator{'|', "bars"},
                                 Separator{kBlanks, "spaces"}};

// Headers that name the two ends, as `plain_name` leaves them.
constexpr std::array<std::pair<std::string_view, std::string_view>, 13> kEndNames{
    {{"src", "dst"},
     {"src", "dest"},
     {"src", "tgt"},
     {"src", "trg"},
     {"source", "target"},
     {"source", "destination"},
     {"source", "dest"},
     {"from", "to"},
     {"u", "v"},
     {"head", "tail"},
     {"node1", "node2"},
     {"id1", "id2"},
     {"nodea", "nodeb"}}};

// Empty if the line cannot be split that way.
Row try_split(std::string_view line, char separator) {
  try {
    FieldSplitter splitter;
    const auto& fields = splitter.split(line, separator);
    return {fields.begin(), fields.end()};
  } catch (const Fault&) {
    return {};
  }
}

// The one that yields two numbers; else one that cuts both lines alike; else any that cuts.
Separator detect_separator(std::string_view first, std::string_view second) {
  for (const std::string_view line : {first, second}) {
    for (const Separator separator : kSeparators) {
      const Row row = try_split(line, separator.character);
      const bool splits_first = try_split(first, separator.character).size() >= 2;
      if (splits_first && row.size() >= 2 && is_integer(row[0]) && is_integer(row[1]))
        return separator;
    }
  }
  for (const std::string_view line : {second, first}) {
    for (const Separator separator : kSeparators) {
      const std::size_t columns = try_split(first, separator.character).size();
      if (columns >= 2 && try_split(line, separator.character).size() == columns) return separator;
    }
  }
  return kSeparators.back();
}

// "Source_ID" and "FromNodeId" become "source" and "from".
std::string plain_name(std::string_view header) {
  std::string name;
  for (const unsigned char c : header) {
    if (std::isalnum(c) != 0 || c >= 0x80) name += static_cast<char>(std::tolower(c));
  }
  for (const std::string_view suffix : {"id", "node"}) {
    if (name.size() > suffix.size() && name.ends_with(suffix))
      name.resize(name.size() - suffix.size());
  }
  return name;
}

std::optional<Columns> columns_named_like_ends(const Row& row) {
  Row names(row.size());
  std::ranges::transform(row, names.begin(), plain_name);
  for (const auto& [source, target] : kEndNames) {
    const auto from = std::ranges::find(names, source);
    const auto to = std::ranges::find(names, target);
    if (from != names.end() && to != names.end())
      return Columns(from - names.begin(), to - names.begin());
  }
  return std::nullopt;
}

// A header holds no number, and either names the ends or stands above one.
bool looks_like_header(const Row& first, const Row& second) {
  if (std::ranges::any_of(first, is_number)) return false;
  return columns_named_like_ends(first) || std::ranges::any_of(second, is_number);
}

std::size_t column_called(const std::string& wanted, const Row& first, bool header) {
  const auto named = std::ranges::find(first, wanted);
  if (header && named != first.end()) return named - first.begin();
  if (is_integer(wanted)) return column_numbered(wanted, first.size());
  throw Fault(fmt::format("no column is named {}. Give a number from 1, or one of {}.",
                          protocol::quote(wanted),
                          protocol::quote(fmt::format("{}", fmt::join(first, ", ")))));
}

}  // namespace

std::size_t column_numbered(std::string_view text, std::size_t columns) {
  std::size_t number = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr == end && number >= 1 && number <= columns) {
    return number - 1;
  }
  throw Fault(fmt::format("there is no column {}. Give a number from 1 to {}.",
                          protocol::quote(text), columns));
}

TableLayout detect_layout(std::string_view first, std::string_view second,
                          const ReadOptions& options) {
  const Separator separator = detect_separator(first, second);
  FieldSplitter splitter;
  const auto& fields = splitter.split(first, separator.character);
  const Row top(fields.begin(), fields.end());
  if (top.size() < 2) {
    throw Fault(
        fmt::format("{} is not an edge. Write a source and a target on each line, and start "
                    "any other line with '#'.",
                    protocol::quote(first)));
  }

  const bool chosen = !options.source_column.empty();
  const bool chosen_by_name =
      chosen && !(is_integer(options.source_column) && is_integer(options.target_column));
  TableLayout layout{.separator = separator.character, .columns = top.size()};
  layout.header = options.header.value_or(
      chosen_by_name || looks_like_header(top, try_split(second, separator.character)));
  if (chosen) {
    layout.source = column_called(options.source_column, top, layout.header);
    layout.target = column_called(options.target_column, top, layout.header);
  } else if (layout.header) {
    std::tie(layout.source, layout.target) = columns_named_like_ends(top).value_or(Columns{0, 1});
  }
  if (layout.source == layout.target) throw Fault("--src and --dst are one column. Give two.");

  const auto label = [&](std::size_t column) {
    return layout.header ? protocol::quote(top[column]) : std::to_string(column + 1);
  };
  const bool could_be_header = !options.header && std::ranges::none_of(top, is_number);
  layout.description =
      fmt::format("{} columns separated by {}; edges run from column {} to column {}", top.size(),
                  separator.name, label(layout.source), label(layout.target));
  if (could_be_header) {
    layout.description +=
        fmt::format("; {} is taken for {}", protocol::quote(first),
                    layout.header ? "a header (else --no-header)" : "an edge (else --header)");
  }
  return layout;
}

}  // namespace hopd::import
