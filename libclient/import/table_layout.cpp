#include "libclient/import/table_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <span>

#include "libclient/import/edge_numbers.h"
#include "libclient/import/end_names.h"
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

bool is_letter(unsigned char c) { return std::isalpha(c) != 0 || c >= 0x80; }

// As in "ann bob 0,5".
bool has_only_decimal_commas(const Row& row) {
  const auto is_sound = [](std::string field) {
    const std::size_t comma = field.find(',');
    return comma == std::string::npos || is_number(field.replace(comma, 1, "."));
  };
  return row.size() >= 3 && (row[0] + row[1]).find(',') == std::string::npos &&
         std::ranges::all_of(row, is_sound);
}

// The one that yields two numbers; else tabs; else one that cuts both lines alike; else any that
// cuts.
Separator detect_separator(std::string_view first, std::string_view second) {
  for (const std::string_view line : {first, second}) {
    for (const Separator separator : kSeparators) {
      const Row row = try_split(line, separator.character);
      const bool splits_first = try_split(first, separator.character).size() >= 2;
      if (splits_first && row.size() >= 2 && is_integer(row[0]) && is_integer(row[1])) {
        return separator;
      }
    }
  }
  if (first.find('\t') != std::string_view::npos) return kSeparators.front();
  if (first.find(" {'") != std::string_view::npos) return kSeparators.back();
  const bool commas_are_decimal = std::ranges::any_of(std::array{'|', kBlanks}, [&](char other) {
    return has_only_decimal_commas(try_split(first, other)) &&
           (second.empty() || has_only_decimal_commas(try_split(second, other)));
  });
  for (const std::string_view line : {second, first}) {
    for (const Separator separator : kSeparators) {
      if (separator.character == ',' && commas_are_decimal) continue;
      const std::size_t columns = try_split(first, separator.character).size();
      if (columns >= 2 && try_split(line, separator.character).size() == columns) return separator;
    }
  }
  return kSeparators.back();
}

// A header holds none of the next row's ids, and either names the ends, or has no number and stands
// above one. Only a header, of a table with row labels, starts with an empty cell above a full one.
bool looks_like_header(const Row& first, const Row& second, const std::string& relation = {}) {
  if (first.size() > 2 && first.front().empty() && (second.empty() || !second.front().empty())) {
    return true;
  }
  const auto same_id = [](const std::string& one, const std::string& other) {
    return !one.empty() && !is_number(one) && one == other;
  };
  if (std::ranges::find_first_of(first, second, same_id) != first.end()) return false;
  const std::optional<NamedEnds> ends = named_ends(first, relation);
  if (std::ranges::none_of(first, is_number)) return ends || std::ranges::any_of(second, is_number);
  // Among names, "u v 3" is an edge.
  return ends && (first[ends->source].size() > 1 ||
                  (ends->source < second.size() && is_number(second[ends->source])));
}

Columns sure_ends(const NamedEnds& ends) {
  if (!ends.doubtful) return {ends.source, ends.target};
  throw Fault(fmt::format(
      "by their names, columns {} and {} could be an edge's ends, and so could others. Name the "
      "ends with --src and --dst.",
      ends.source + 1, ends.target + 1));
}

// NumPy, like SNAP, writes its header as a comment.
std::optional<NamedEnds> ends_in_comment(std::string_view comment, char separator,
                                         std::size_t columns) {
  comment.remove_prefix(std::min(comment.find_first_not_of("#%/ "), comment.size()));
  const Row names = try_split(comment, separator);
  std::optional<NamedEnds> ends = names.size() == columns ? named_ends(names) : std::nullopt;
  // "from A to B" is prose.
  if (ends && separator == kBlanks) {
    ends->doubtful |= ends->source + 1 != ends->target && ends->target + 1 != ends->source;
  }
  return ends;
}

bool is_word(const std::string& field) {
  return !is_number(field) && std::ranges::any_of(field, is_letter);
}

// A date, or a number with a fraction.
bool is_measure(std::string field) {
  if (is_date(field)) return true;
  std::ranges::replace(field, ',', '.');
  const double number = signed_number_in(field).value_or(0);
  return number != std::floor(number);
}

// The columns that are not a margin, row labels, or what the flags take.
std::vector<std::size_t> unclaimed_columns(const Row& first, const Row& second, bool header,
                                           const ReadOptions& options) {
  const auto is_claimed = [&](std::size_t column) {
    if (first[column].empty() && (column >= second.size() || second[column].empty())) return true;
    return std::ranges::any_of(
        std::array{&options.weight_column, &options.time_column}, [&](const std::string* wanted) {
          return header && !wanted->empty() &&
                 (column_named(*wanted, first) == column || *wanted == std::to_string(column + 1));
        });
  };
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < first.size(); ++column) {
    if (!is_claimed(column)) columns.push_back(column);
  }
  if (header && columns.size() > 2) {
    const std::string leading = plain_name(first[columns[0]]);
    if (is_row_label(leading) || leading == "id" || leading == "edge")
      columns.erase(columns.begin());
  }
  return columns;
}

// Where no flag and no name tells, the first two columns are the ends, if no others are as likely.
// Without a header, numbers after them are weights or times, as in SNAP's and KONECT's files.
Columns default_columns(const Row& first, const Row& second, bool header,
                        const ReadOptions& options) {
  constexpr std::size_t kMostPlainColumns = 16;
  if (first.size() > kMostPlainColumns) {
    throw Fault(
        fmt::format("it has {} columns, as a matrix or an edge index would. Write one edge a line, "
                    "or name two columns with --src and --dst.",
                    first.size()));
  }
  const std::vector<std::size_t> columns = unclaimed_columns(first, second, header, options);
  if (columns.size() < 2) return {0, 1};
  if (columns.size() == 2) return {columns[0], columns[1]};
  Row data = header ? second : first;
  data.resize(first.size());
  const std::string& source = data[columns[0]];
  const std::string& target = data[columns[1]];
  const std::string& third = data[columns[2]];
  const auto could_be_end = [&](std::size_t each) {
    return !data[each].empty() && !is_measure(data[each]);
  };
  const bool is_triple =
      target == "->" || target == "--" || (is_word(target) && is_word(source) == is_word(third));
  const bool has_others = std::ranges::any_of(std::span(columns).subspan(2), could_be_end);
  if (!has_others || !(header || is_triple || is_measure(source) || is_measure(target)))
    return {columns[0], columns[1]};
  throw Fault(fmt::format(
      "in {}, the ends could be other columns than {} and {}. Name them with --src and --dst.",
      protocol::quote(fmt::format("{}", fmt::join(first, " | "))), columns[0] + 1, columns[1] + 1));
}

// Whether `row`, below other lines, is the header. Among names it may be an edge like those.
bool is_header_below(const Row& above, const Row& row, const Row& below) {
  const std::optional<NamedEnds> ends = named_ends(row);
  if (!ends || !looks_like_header(row, below) || row == above) return false;
  const std::string source = plain_name(row[ends->source]);
  if (above.size() != row.size() || std::ranges::count(above, "") > 0 ||
      is_number(below[ends->source]) || source == "src" || source == "source") {
    return true;
  }
  if (source.size() == 1) return false;
  throw Fault(fmt::format(
      "{} could be a header below a title, or an edge. Start the title with '#', or pass "
      "--no-header.",
      protocol::quote(fmt::format("{}", fmt::join(row, " ")))));
}

// R writes no name above its row names.
bool names_a_column_each(const Row& header, const Row& row) {
  return header.size() >= 2 && header.size() + 1 == row.size();
}

// Other formats, whose lines would split into two "ids" all the same.
void check_is_table(std::string_view first, const Row& top, const Row& second,
                    bool header_settled) {
  for (const std::string_view start : {"[", "{\"", "*Vertices", "p sp ", "p edge ", "<?xml"}) {
    if (!trimmed(first).starts_with(start)) continue;
    throw Fault(
        fmt::format("a file that starts with {} is not a plain edge list. Write only a source and "
                    "a target on each line.",
                    protocol::quote(start)));
  }
  if (top[0].starts_with('(') && top[0].find(')') == std::string::npos) {
    throw Fault("the edges are in brackets. Write only a source and a target on each line.");
  }
  if (!header_settled && second.size() >= 2 && second != top && named_ends(second) &&
      second[0].size() > 1) {
    throw Fault("this looks like a title above a header. Start it with '#', or pass --no-header.");
  }
}

}  // namespace

Row try_split(std::string_view line, char separator) try {
  FieldSplitter splitter;
  const auto& fields = splitter.split(line, separator);
  return {fields.begin(), fields.end()};
} catch (const Fault&) {
  return {};
}

std::optional<std::size_t> column_named(const std::string& wanted, const Row& header) {
  auto named = std::ranges::find(header, wanted);
  if (named == header.end()) named = std::ranges::find(header, lowered(wanted), lowered);
  if (named == header.end()) return std::nullopt;
  return named - header.begin();
}

std::size_t column_called(const std::string& wanted, const Row& header, std::size_t columns) {
  if (const auto named = column_named(wanted, header)) return *named;
  if (is_integer(wanted)) return column_numbered(wanted, columns);
  const std::string names = protocol::quote(fmt::format("{}", fmt::join(header, ", ")));
  throw Fault(fmt::format("no column is named {}. Give a number from 1{}.", protocol::quote(wanted),
                          header.empty() ? "" : ", or one of " + names));
}

bool names_the_ends(std::string_view line, char separator) {
  return named_ends(try_split(line, separator)).has_value();
}

std::size_t column_numbered(std::string_view text, std::size_t columns) {
  const std::size_t number = protocol::number_in<std::size_t>(text).value_or(0);
  if (number >= 1 && number <= columns) return number - 1;
  throw Fault(fmt::format("there is no column {}. Give a number from 1 to {}.",
                          protocol::quote(text), columns));
}

std::size_t count_title_lines(const std::vector<std::string>& lines, const ReadOptions& options) {
  constexpr std::size_t kMostTitleLines = 10;
  if (options.header == false) return 0;
  for (std::size_t top = 1; top + 1 < lines.size() && top <= kMostTitleLines; ++top) {
    const char separator = detect_separator(lines[top], lines[top + 1]).character;
    const Row row = try_split(lines[top], separator);
    const Row below = try_split(lines[top + 1], separator);
    const Row title = try_split(lines[top - 1], separator);
    if (!title.empty() && is_number(title[0])) return 0;
    if (row.size() < 2 || below.size() != row.size()) continue;
    // "Edges from here to there" names ends too, but seldom has the table's width.
    if (top == 1 && title.size() == row.size() && named_ends(title) &&
        (!named_ends(row) || std::ranges::none_of(below, is_number))) {
      return 0;
    }
    const bool is_header = std::ranges::count(row, options.source_column) > 0 &&
                           !is_integer(options.source_column) && !options.source_column.empty();
    if (is_header || is_header_below(title, row, below)) return top;
    // Else only a table of numbers shows where it starts, by a line above it that is too short or
    // long.
    const auto filled =
        std::ranges::count_if(title, [](const std::string& each) { return !each.empty(); });
    const bool fits =
        title.size() == row.size() && (filled >= 2 || std::ranges::any_of(title, is_number));
    const bool has_header = std::ranges::none_of(row, is_number);
    if (is_number(below[0]) && is_number(below[1]) &&
        (has_header ? !fits : !fits && !names_a_column_each(title, row))) {
      return top;
    }
  }
  return 0;
}

TableLayout detect_layout(const TableTop& lines, const ReadOptions& options) {
  const std::string_view first = lines.first;
  const Separator separator = lines.separator ? Separator{*lines.separator, "its own separator"}
                                              : detect_separator(first, lines.second);
  FieldSplitter splitter;
  const auto& fields = splitter.split(first, separator.character);
  const Row top(fields.begin(), fields.end());
  if (top.size() < 2) {
    throw Fault(
        fmt::format("{} is not an edge. Write a source and a target on each line, with a space, "
                    "tab, comma or semicolon between, and start any other line with '#'.",
                    protocol::quote(first)));
  }

  const bool chosen = !options.source_column.empty();
  const bool chosen_by_name = std::ranges::any_of(
      std::array{&options.source_column, &options.target_column, &options.weight_column,
                 &options.time_column},
      [&](const std::string* column) {
        const bool may_lack = options.one_of_several && column != &options.source_column;
        return !column->empty() && !is_integer(*column) &&
               (!may_lack || column_named(*column, top));
      });
  TableLayout layout{.separator = separator.character, .columns = top.size()};
  const Row below = try_split(lines.second, separator.character);
  layout.header =
      options.header.value_or(chosen_by_name || looks_like_header(top, below, options.relation));
  check_is_table(first, top, below, layout.header || options.header.has_value());
  if (layout.header) layout.header_line = first;
  const Row names = layout.header ? top : Row{};
  const std::optional<NamedEnds> ends =
      layout.header ? named_ends(top, options.relation)
                    : ends_in_comment(lines.comment, separator.character, top.size());
  layout.may_have_header = !layout.header && !options.header && !ends &&
                           std::ranges::none_of(top, is_number) &&
                           std::ranges::none_of(top, is_measure);
  if (chosen) {
    layout.source = column_called(options.source_column, names, top.size());
    layout.target = column_called(options.target_column, names, top.size());
  } else {
    std::tie(layout.source, layout.target) =
        ends ? sure_ends(*ends) : default_columns(top, below, layout.header, options);
  }
  if (layout.source == layout.target) throw Fault("--src and --dst are one column. Give two.");

  const auto label = [&](std::size_t column) {
    return layout.header ? protocol::quote(top[column]) : std::to_string(column + 1);
  };
  const bool could_be_header =
      !options.header && (layout.header || std::ranges::none_of(top, is_number));
  layout.description =
      fmt::format("{} columns separated by {}; edges run from column {} to column {}", top.size(),
                  separator.name, label(layout.source), label(layout.target));
  const auto column_for = [&](const std::string& wanted,
                              const char* what) -> std::optional<std::size_t> {
    if (wanted.empty()) return std::nullopt;
    const bool is_there = column_named(wanted, top) ||
                          protocol::number_in<std::size_t>(wanted).value_or(SIZE_MAX) <= top.size();
    if (options.one_of_several && !is_there) return std::nullopt;
    const std::size_t column = column_called(wanted, names, top.size());
    if (column == layout.source || column == layout.target) {
      throw Fault(
          fmt::format("column {} would hold both nodes and {}. Name the ends with --src and --dst.",
                      label(column), what));
    }
    layout.description += fmt::format(", with {} in column {}", what, label(column));
    return column;
  };
  layout.weight = column_for(options.weight_column, "weights");
  layout.time = column_for(options.time_column, "times");
  if (could_be_header) {
    layout.description +=
        fmt::format("; {} is taken for {}", protocol::quote(first),
                    layout.header ? "a header (else --no-header)" : "an edge (else --header)");
  }
  return layout;
}

}  // namespace hopd::import
