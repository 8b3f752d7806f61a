#include "libclient/import/formats/table_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <span>
#include <unordered_set>

#include "libclient/import/io/fault.h"
#include "libclient/import/text/dates.h"
#include "libclient/import/text/end_names.h"
#include "libclient/import/text/fields.h"
#include "libclient/protocol/text.h"

namespace hopd::import {
namespace {

using Columns = std::pair<std::size_t, std::size_t>;

// A wider table is more likely a matrix than a list of edges.
constexpr std::size_t kMostPlainColumns = 16;

bool is_letter(unsigned char c) { return std::isalpha(c) != 0 || c >= 0x80; }

// As in "ann bob 0,5".
bool has_only_decimal_commas(const Cells& row) {
  const auto is_sound = [](std::string field) {
    const std::size_t comma = field.find(',');
    return comma == std::string::npos || is_number(field.replace(comma, 1, "."));
  };
  return row.size() >= 3 && (row[0] + row[1]).find(',') == std::string::npos &&
         std::ranges::all_of(row, is_sound);
}

bool has_name_above_number(const Cells& first, const Cells& second) {
  for (std::size_t column = 0; column < second.size(); ++column) {
    const bool is_gap =
        column < first.size() && (first[column].empty() || means_missing(first[column]));
    if (!is_gap && is_number(second[column])) return true;
  }
  return false;
}

// A header holds none of the next row's ids, and either names the ends, or has no number and stands
// above one. Only a header, of a table with row labels, starts with an empty cell above a full one.
bool looks_like_header(const Cells& first, const Cells& second, const std::string& relation = {}) {
  if (first.size() > 2 && first.front().empty() && (second.empty() || !second.front().empty())) {
    return true;
  }
  const std::unordered_set<std::string_view> below(second.begin(), second.end());
  const auto is_id_below = [&](const std::string& cell) {
    return !cell.empty() && !is_number(cell) && below.contains(cell);
  };
  if (std::ranges::any_of(first, is_id_below)) return false;
  const std::optional<NamedEnds> ends = named_ends(first, relation);
  if (std::ranges::none_of(first, is_number)) return ends || has_name_above_number(first, second);
  // Where ids are text, "u v 3" is an edge and no header.
  return ends && (first[ends->source].size() > 1 ||
                  (ends->source < second.size() && is_number(second[ends->source])));
}

Columns sure_ends(const NamedEnds& ends) {
  if (!ends.doubtful) return {ends.source, ends.target};
  throw Fault(
      fmt::format("by their names, columns {} and {} could be an edge's ends, and so could others. "
                  "Name the ends with `src` and `dst`."_marked,
                  ends.source + 1, ends.target + 1));
}

std::optional<NamedEnds> ends_in_comment(const Cells& names, char separator) {
  std::optional<NamedEnds> ends = named_ends(names);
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

// A table's first rows, cut into cells.
struct SplitTop {
  Cells first;
  Cells second;
  Cells names;  // From the header, or from a comment that stands for one.
  bool has_header = false;

  const Cells& data() const { return has_header ? second : first; }

  bool is_blank(std::size_t column) const {
    return first[column].empty() && (column >= second.size() || second[column].empty());
  }
};

// Returns the columns that are not blank, not row labels, and not chosen as weights or times.
std::vector<std::size_t> unclaimed_columns(const SplitTop& top, const ReadOptions& options) {
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < top.first.size(); ++column) {
    if (!top.is_blank(column)) columns.push_back(column);
  }
  for (const std::string& wanted : {options.weight_column, options.time_column}) {
    if (wanted.empty() || (top.names.empty() && options.format != Format::triples)) continue;
    const std::size_t numbered = protocol::number_in<std::size_t>(wanted).value_or(0) - 1;
    std::erase(columns, column_named(wanted, top.names).value_or(numbered));
  }
  if (top.has_header && columns.size() > 2) {
    const std::string leading = plain_name(top.first[columns[0]]);
    if (is_row_label(leading) || leading == "edge") columns.erase(columns.begin());
  }
  return columns;
}

bool names_relations(const SplitTop& top, std::size_t column) {
  return !top.names.empty() && is_relation_column(top.names[column]);
}

// Where no flag and no name tells, the first two columns are the ends, if no others are as likely.
// Without a header, numbers after them are weights or times, as in SNAP's and KONECT's files.
Columns default_columns(const SplitTop& top, const ReadOptions& options) {
  if (top.first.size() > kMostPlainColumns) {
    throw Fault(
        fmt::format("it has {} columns, as a matrix or an edge index would. If it is one, write "
                    "one edge a line. If each line is a source and its targets, pass `format "
                    "adjacency`; if it is one edge, name its ends with `src` and `dst`."_marked,
                    top.first.size()));
  }
  const std::vector<std::size_t> all = unclaimed_columns(top, options);
  std::vector<std::size_t> columns = all;
  if (columns.size() < 2) return {0, 1};
  if (columns.size() == 2) return {columns[0], columns[1]};
  if (options.format == Format::triples) {
    if (std::erase_if(columns, [&](std::size_t each) { return names_relations(top, each); }) != 1)
      return {all[0], all[2]};
    if (columns.size() == 2) return {columns[0], columns[1]};
    throw Fault(
        "the heads and tails could be in several columns. Name them with `src` and `dst`."_marked);
  }
  Cells data = top.data();
  data.resize(top.first.size());
  const std::string& source = data[columns[0]];
  const std::string& target = data[columns[1]];
  const std::string& third = data[columns[2]];
  const auto could_be_end = [&](std::size_t each) {
    return !data[each].empty() && !is_measure(data[each]);
  };
  const bool is_triple = is_word(target) && is_word(source) == is_word(third);
  const bool is_open = top.has_header || is_triple || (is_word(target) && is_word(third)) ||
                       target == "->" || target == "--" || is_measure(source) || is_measure(target);
  if (!is_open || std::ranges::none_of(std::span(columns).subspan(2), could_be_end))
    return {columns[0], columns[1]};
  throw Fault(fmt::format(
      "the ends could be other columns than {} and {}. {} with `src` and `dst`."_marked,
      columns[0] + 1, columns[1] + 1,
      is_triple ? "If each row is a head, a relation and a tail, pass `format triples`; if a "
                  "source and its targets, `format adjacency`. Else name the ends"_marked
                : "Name them"));
}

// The relations are in the only unused column, or else in the column that is named for them.
std::size_t relation_column(const SplitTop& top, const TableLayout& layout,
                            const ReadOptions& options) {
  std::vector<std::size_t> columns = unclaimed_columns(top, options);
  std::erase(columns, layout.source);
  std::erase(columns, layout.target);
  if (columns.size() > 1) {
    std::erase_if(columns, [&](std::size_t each) {
      return top.names.empty() ? each != layout.source + 1 : !names_relations(top, each);
    });
  }
  if (columns.size() == 1) return columns.front();
  throw Fault(
      "no one column holds the relations. Write a head, a relation and a tail on each line, or "
      "call the column 'relation'.");
}

// Whether `row` is a header under a title. With text ids, both lines may be edges instead.
bool is_header_below(const Cells& above, const Cells& row, const Cells& below) {
  const std::optional<NamedEnds> ends = named_ends(row);
  if (!ends || !looks_like_header(row, below) || row == above) return false;
  const std::string source = plain_name(row[ends->source]);
  if (above.size() != row.size() || std::ranges::count(above, "") > 0 ||
      is_number(below[ends->source]) || source == "src" || source == "source") {
    return true;
  }
  if (source.size() == 1) return false;
  throw Fault(
      fmt::format("{} could be a header below a title, or an edge. Start the title with '#', or "
                  "pass `no-header`."_marked,
                  protocol::quote(fmt::format("{}", fmt::join(row, " ")))));
}

// R writes no name above its row names.
bool names_a_column_each(const Cells& header, const Cells& row) {
  return header.size() >= 2 && header.size() + 1 == row.size();
}

// Refuses JSON, DIMACS and other formats whose lines would wrongly split into two ids.
void check_is_table(std::string_view first, const Cells& top, const Cells& second,
                    bool header_settled) {
  for (const std::string_view start : {"[", "{\"", "p sp ", "p edge ", "<?xml"}) {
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
    throw Fault(
        "this looks like a title above a header. Start it with '#', or pass `no-header`."_marked);
  }
}

SplitTop split_top(const TableTop& lines, char separator, const ReadOptions& options) {
  FieldSplitter splitter;
  const auto& fields = splitter.split(lines.first, separator);
  SplitTop top{{fields.begin(), fields.end()}, try_split(lines.second, separator)};
  if (top.first.size() < 2) {
    throw Fault(
        fmt::format("{} is not an edge. Write a source and a target on each line, with a space, "
                    "tab, comma or semicolon between, and start any other line with '#'. If each "
                    "line is a source and its targets, pass `format adjacency`."_marked,
                    protocol::quote(lines.first)));
  }
  const Cells commented = names_in_comment(lines.comment, separator, top.first.size());
  bool is_named_in_row = false;
  bool is_named_in_comment = false;
  for (const std::string* wanted : {&options.source_column, &options.target_column,
                                    &options.weight_column, &options.time_column}) {
    if (wanted->empty() || is_integer(*wanted)) continue;
    is_named_in_row |= column_named(*wanted, top.first).has_value();
    is_named_in_comment |= column_named(*wanted, commented).has_value();
  }
  top.has_header = is_named_in_row || (!is_named_in_comment &&
                                       looks_like_header(top.first, top.second, options.relation));
  // A user who passes --header may mean the names in the comment.
  const bool means_comment =
      !top.has_header && !commented.empty() &&
      (is_named_in_comment || named_ends(commented) || std::ranges::any_of(top.first, is_number));
  if (options.header) top.has_header = *options.header && !means_comment;
  if (top.has_header) {
    top.names = top.first;
  } else if (is_named_in_comment || options.header == true || named_ends(commented)) {
    top.names = commented;
  }
  return top;
}

// Finds the columns that the flags name, and says what each holds.
void add_value_columns(const SplitTop& top, const ReadOptions& options, TableLayout& layout) {
  const auto add = [&](std::size_t column, const char* what) {
    if (column == layout.source || column == layout.target) {
      throw Fault(fmt::format(
          "column {} would hold both nodes and {}. Name the ends with `src` and `dst`."_marked,
          column_label(top.names, column), what));
    }
    layout.description +=
        fmt::format(", with {} in column {}", what, column_label(top.names, column));
    return column;
  };
  const auto add_named = [&](const std::string& wanted, const char* what) {
    const bool is_there =
        column_named(wanted, top.names) ||
        protocol::number_in<std::size_t>(wanted).value_or(SIZE_MAX) <= layout.columns;
    if (wanted.empty() || (options.one_of_several && !is_there))
      return std::optional<std::size_t>();
    return std::optional(add(column_called(wanted, top.names, layout.columns), what));
  };
  layout.weight = add_named(options.weight_column, "weights");
  layout.time = add_named(options.time_column, "times");
  if (options.format == Format::triples)
    layout.relation = add(relation_column(top, layout, options), "relations");
  for (std::size_t column = 0; column < layout.columns; ++column) {
    const bool is_read = column == layout.source || column == layout.target ||
                         column == layout.weight || column == layout.time ||
                         column == layout.relation;
    if (!is_read && !top.is_blank(column)) layout.left_out.push_back(column);
  }
}

}  // namespace

Separator detect_separator(std::string_view first, std::string_view second) {
  for (const std::string_view line : {first, second}) {
    for (const Separator separator : kSeparators) {
      const Cells row = try_split(line, separator.character);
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

bool names_the_ends(std::string_view line, char separator) {
  return named_ends(try_split(line, separator)).has_value();
}

std::size_t count_title_lines(const std::vector<std::string>& lines, const ReadOptions& options) {
  constexpr std::size_t kMostTitleLines = 10;
  if (options.header == false) return 0;
  for (std::size_t top = 1; top + 1 < lines.size() && top <= kMostTitleLines; ++top) {
    const char separator = detect_separator(lines[top], lines[top + 1]).character;
    const Cells row = try_split(lines[top], separator);
    const Cells below = try_split(lines[top + 1], separator);
    const Cells title = try_split(lines[top - 1], separator);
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
    // Without a recognised header, a title shows only as a line of another width above numbers.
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
  const Separator separator = lines.separator;
  const SplitTop top = split_top(lines, separator.character, options);
  check_is_table(lines.first, top.first, top.second, top.has_header || options.header.has_value());
  TableLayout layout{.separator = separator.character,
                     .header = top.has_header,
                     .names = top.names,
                     .columns = top.first.size()};
  const std::optional<NamedEnds> ends = top.has_header
                                            ? named_ends(top.names, options.relation)
                                            : ends_in_comment(top.names, separator.character);
  if (options.source_column.empty()) {
    std::tie(layout.source, layout.target) =
        ends ? sure_ends(*ends) : default_columns(top, options);
  } else {
    layout.source = column_called(options.source_column, top.names, layout.columns);
    layout.target = column_called(options.target_column, top.names, layout.columns);
  }
  if (layout.source == layout.target)
    throw Fault("`src` and `dst` are one column. Give two."_marked);
  layout.description =
      fmt::format("{} columns separated by {}; edges run from column {} to column {}",
                  layout.columns, separator.name, column_label(top.names, layout.source),
                  column_label(top.names, layout.target));
  add_value_columns(top, options, layout);

  const bool is_all_words = std::ranges::none_of(top.first, is_number);
  const auto leading = std::span(top.first).first(std::min(layout.columns, kMostPlainColumns));
  layout.may_have_header = top.names.empty() && !options.header && is_all_words &&
                           std::ranges::none_of(leading, is_measure);
  // A data frame without names has the header 0,1.
  layout.may_have_header |= !top.has_header && !options.header && top.first[0] == "0" &&
                            top.first[1] == "1" && top.second.size() >= 2 &&
                            is_word(top.second[0]) && is_word(top.second[1]);
  layout.header_may_be_edge =
      top.has_header && !options.header && !ends && options.source_column.empty();
  layout.starts_with_names = (layout.source == 0 || layout.target == 0) && !top.data().empty() &&
                             !is_number(top.data().front());
  if (!options.header && (top.has_header || is_all_words)) {
    layout.description += fmt::format(
        "; {} is taken for {}", protocol::quote(lines.first),
        top.has_header ? "a header (else `no-header`)"_marked : "an edge (else `header`)"_marked);
  }
  return layout;
}

}  // namespace hopd::import
