// Edge lists, SNAP's among them, and triples.
#include <fmt/format.h>

#include <algorithm>

#include "libclient/import/formats/edge_comments.h"
#include "libclient/import/formats/formats.h"
#include "libclient/import/formats/layout_checks.h"
#include "libclient/import/formats/table_layout.h"
#include "libclient/import/graph/edge_collector.h"
#include "libclient/import/graph/edge_numbers.h"
#include "libclient/import/graph/mirrors.h"
#include "libclient/import/graph/triples.h"
#include "libclient/import/text/digits.h"
#include "libclient/import/text/end_names.h"
#include "libclient/import/text/row_reader.h"
#include "libclient/protocol/text.h"

namespace hopd::import {
namespace {

bool is_time_of_day(std::string_view text) {
  const std::size_t colon = text.find(':');
  return colon <= 2 && is_integer(text.substr(0, colon));
}

// Whether `c` may occur in a number, a date or a simple word. Quotes, '#' and '%' may not.
bool is_plain(char c) { return (c >= '+' && c <= 'z') || c == ' '; }

// Matches country codes such as ZA. Beside one, NA means Namibia and is no missing value.
bool is_two_capitals(std::string_view id) {
  return id.size() == 2 && std::ranges::all_of(id, [](char c) { return c >= 'A' && c <= 'Z'; });
}

void make_undirected(GraphFile& graph) {
  graph.reverses = Reverses::to_add;
  graph.remarks.notes.emplace_back("it calls itself undirected, so each pair runs both ways");
  if (const std::size_t dropped = drop_mirrored_edges(graph.relations[0]); dropped > 0) {
    graph.remarks.notes.back() += fmt::format("; {} line(s) only mirror another", dropped);
  }
}

class EdgeTableReader {
 public:
  EdgeTableReader(Input& input, const ReadOptions& options)
      : options_(options),
        input_(input),
        rows_(input,
              [this](std::string_view text) {
                if (!EdgeComments::is_surely_comment(text, rows_.has_rows())) return false;
                comments_.add_comment(text, rows_.line(), rows_.has_rows());
                return true;
              }),
        edges_(options, "line"),
        times_(options.date_format) {}

  GraphFile read() && {
    rows_.naming_the_line([&] { read_rows(); });
    weight_marks_.check();
    time_marks_.check();
    const bool has_text_ids = edges_.has_text_ids();
    GraphFile graph = std::move(edges_).finish();
    check_whole_table(graph);
    add_remarks(has_text_ids);
    add_attributes(graph);
    graph.remarks = std::move(remarks_);
    if (comments_.call_it_undirected() && !joins_two_types(options_.relation))
      make_undirected(graph);
    if (options_.format == Format::triples) std::move(relations_).split(graph);
    return graph;
  }

 private:
  void read_rows() {
    read_top();
    while (layout_.columns > 0) {
      if (edges_.wants_estimate()) edges_.expect_rest(rows_.share_read());
      if (!edges_.has_text_ids()) read_plain_rows();
      const std::optional<std::string_view> row = rows_.next();
      if (!row) break;
      add_row(*row);
    }
  }

  void read_top() {
    const TopRows top = rows_.top();
    if (top.rows.empty()) return;
    // Possible comments and repeated headers are left out, since they would mislead the detection.
    std::vector<std::uint64_t> lines;
    for (std::size_t i = 0; i < top.rows.size(); ++i) {
      if (i > 0 && (starts_like_comment(top.rows[i]) || top.rows[i] == top.rows[0])) continue;
      first_rows_.push_back(top.rows[i]);
      lines.push_back(top.lines[i]);
    }
    rows_.hold_line(lines.front());
    const std::size_t titles = count_title_lines(first_rows_, options_);
    if (titles > 0) {
      remarks_.warnings.push_back(
          fmt::format("{} line(s) from {} taken for a title (else `no-header`)"_marked, titles,
                      protocol::quote(top.rows[0])));
    }
    first_rows_.erase(first_rows_.begin(), first_rows_.begin() + static_cast<int>(titles));
    rows_.hold_line(lines[titles]);
    find_layout(top);
    for (std::size_t i = 0; i < top.rows.size(); ++i) {
      rows_.hold_line(top.lines[i]);
      if (top.lines[i] >= lines[titles]) add_row(top.rows[i]);
    }
  }

  void find_layout(const TopRows& top) {
    const std::string& first = first_rows_[0];
    // All rows under a header may start with '#'.
    const std::string last = top.rows.back() != first ? top.rows.back() : "";
    const std::string& second = first_rows_.size() > 1 ? first_rows_[1] : last;
    const Separator separator = top.separator ? Separator{*top.separator, "its own separator"}
                                              : detect_separator(first, second);
    try {
      // R quotes its row names, and writes no name above them.
      const bool lacks_a_name = first.starts_with('"') && second.starts_with(R"("1")") &&
                                try_split(first, separator.character).size() + 1 ==
                                    try_split(second, separator.character).size();
      const std::string whole =
          lacks_a_name ? fmt::format(R"(""{}{})", separator.character, first) : first;
      layout_ = detect_layout({top.comment, whole, second, separator}, options_);
    } catch (const Fault& fault) {
      throw showing_rows(fault, first_rows_, separator.character);
    }
    remarks_.notes.push_back(layout_.description);
    plain_fields_.resize(layout_.columns);
    has_values_ = layout_.weight || layout_.time || layout_.relation;
    if (layout_.header) rows_.set_header(first, second, layout_.separator);
  }

  // Nearly all lines of a large file have numbers as ends, and no quotes. This takes such lines
  // straight from the buffer, and stops at any other.
  void read_plain_rows() {
    rows_.hold_line(0);
    const std::string_view text = input_.peek(1);
    if (text.size() <= kDigitsOverread) return;
    // Stopping short also shows whether a line feed follows a carriage return.
    const char* const end =
        text.data() + (text.substr(0, text.size() - kDigitsOverread).find_last_of("\r\n") + 1);
    const char* line = text.data();
    for (const char* next = nullptr; line < end && (next = add_plain_row(line)) != nullptr;)
      line = next;
    input_.skip(line - text.data());
  }

  // Returns where the next line starts, or null. A line end must follow `at` somewhere.
  const char* add_plain_row(const char* at) {
    constexpr std::ptrdiff_t kMostDigits = 9;
    if (*at == '/' || *at == ' ') return nullptr;  // It may be a comment.
    std::uint32_t source = 0;
    std::uint32_t target = 0;
    for (std::size_t column = 0; column < layout_.columns; ++column) {
      if (column > 0 && *at != layout_.separator) return nullptr;
      const char* const start = at += column > 0 ? 1 : 0;
      const std::uint32_t value = read_digits(at);
      if (column == layout_.source || column == layout_.target) {
        if (at - start > kMostDigits || (*start == '0' && at - start > 1)) return nullptr;
        (column == layout_.source ? source : target) = value;
      } else {
        while (is_plain(*at) && *at != layout_.separator) ++at;
        plain_fields_[column] = {start, at};
      }
      if (at == start) return nullptr;
    }
    if (*at != '\n' && *at != '\r') return nullptr;
    rows_.count_line();
    edges_.add(source, target);
    if (has_values_) add_values_of(plain_fields_);
    return at + (at[0] == '\r' && at[1] == '\n' ? 2 : 1);
  }

  void add_row(std::string_view line) {
    if (rows_.repeats_header(line)) return;
    if (starts_like_comment(line) && !comments_.take_as_edge(trimmed(line), rows_.line(), layout_))
      return;
    const auto* fields = &splitter_.split(line, layout_.separator);
    if (fields->size() == 1 && layout_.separator == '\t' && !edges_.has_text_ids()) {
      // Files of numbers mix tabs and spaces.
      fields = &splitter_.split(line, kBlanks);
      if (!std::ranges::all_of(*fields, is_number)) fields = &splitter_.split(line, '\t');
    }
    has_dicts_ |= layout_.separator == kBlanks && line.find(" {'") != std::string_view::npos;
    if (fields->size() != layout_.columns) check_uneven_row(line, *fields);
    const std::string_view source = (*fields)[layout_.source];
    const std::string_view target = (*fields)[layout_.target];
    if (source.empty() || target.empty()) {
      throw Fault(fmt::format("{} has no {}. Fill it in, or remove the line.",
                              protocol::quote(line), source.empty() ? "source" : "target"));
    }
    const bool had_text_ids = edges_.has_text_ids();
    edges_.add(source, target, rows_.line());
    if (edges_.has_text_ids()) check_names(line, source, target, had_text_ids);
    add_values_of(*fields);
  }

  void add_values_of(const std::vector<std::string_view>& fields) {
    const auto field = [&](std::size_t column) {
      return column < fields.size() ? trimmed(fields[column]) : "";
    };
    if (layout_.relation) relations_.add(field(*layout_.relation));
    if (layout_.weight)
      weights_.push_back(weight_in(weight_marks_.with_point(field(*layout_.weight))));
    if (!layout_.time) return;
    times_.add(time_marks_.with_point(field(*layout_.time)));
    if (times_.has_dates() && field(*layout_.time).find(':') == std::string_view::npos &&
        is_time_of_day(field(*layout_.time + 1))) {
      throw Fault("the time of day stands in a column of its own. Join it to the date with a T.");
    }
  }

  void check_names(std::string_view line, std::string_view source, std::string_view target,
                   bool follows_names) const {
    if (options_.ids == IdPolicy::map) return;
    if (!follows_names && edges_.size() > 1 && names_the_ends(line, layout_.separator)) {
      throw Fault(fmt::format("{} looks like another table's header. Give all tables the same one.",
                              protocol::quote(line)));
    }
    for (const auto& [id, other] : {std::pair(source, target), {target, source}}) {
      if (!means_missing(id) || FieldSplitter::was_quoted(id, line)) continue;
      const bool is_code =
          is_two_capitals(id) && is_two_capitals(other) && !FieldSplitter::was_quoted(other, line);
      if (is_code) continue;
      throw Fault(
          fmt::format("the id {} looks like a missing value. Correct it; or if it is a name, put "
                      "it in quotes or pass `ids map`."_marked,
                      protocol::quote(id)));
    }
  }

  // Rows of differing lengths are the mark of an adjacency list, or of a separator inside an id.
  void check_uneven_row(std::string_view line, const std::vector<std::string_view>& fields) const {
    const bool has_both = fields.size() > std::max(layout_.source, layout_.target);
    const bool only_padded =
        fields.size() > layout_.columns &&
        std::ranges::all_of(std::span(fields).subspan(layout_.columns), &std::string_view::empty);
    // Under a header, an extra column may as well be the first: R writes its row names so.
    if (has_both && (only_padded || (!options_.source_column.empty() && !layout_.header))) return;
    const char* remedy = "Write a source and a target, or start the line with '#'.";
    if (has_both) {
      remedy = layout_.header
                   ? "Give the header a name for each column."
                   : "If each line is a source and its targets, pass `format adjacency`. If each "
                     "is one edge, name its ends with `src` and `dst`. If it is METIS's, `format "
                     "metis` tells what is wrong."_marked;
    } else if (!layout_.header) {
      remedy =
          "Write a source and a target, or start the line with '#'. If each line is a source and "
          "its targets, pass `format adjacency`."_marked;
    }
    throw Fault(fmt::format("{} has {} column(s), but the first row has {}. {}",
                            protocol::quote(line), fields.size(), layout_.columns, remedy));
  }

  void check_whole_table(const GraphFile& graph) {
    rows_.naming_the_line([&] { comments_.check(layout_, graph); });
    try {
      check_layout(layout_, graph, options_);
    } catch (const Fault& fault) {
      throw showing_rows(fault, first_rows_, layout_.separator);
    }
  }

  void add_remarks(bool has_text_ids) {
    if (comments_.count() > 0)
      remarks_.notes.push_back(fmt::format("comment lines skipped: {}", comments_.count()));
    if (times_.has_dates()) remarks_.notes.push_back(times_.note());
    if (has_dicts_)
      remarks_.warnings.emplace_back(
          "left out: the attributes in braces. With NetworkX installed, Python and the wheel's "
          "hopctl read them");
    if (!layout_.left_out.empty()) {
      remarks_.warnings.push_back(fmt::format(
          "left out: column {}. Name weights with `weight` and times with `time`{}"_marked,
          column_labels(layout_.names, layout_.left_out),
          layout_.names.empty() ? "; or for more targets, pass `format adjacency`"_marked : ""));
    }
    if (layout_.names.empty() || has_text_ids || options_.one_of_several || layout_.relation)
      return;
    const std::string warning =
        warning_of_two_kinds(layout_.names[layout_.source], layout_.names[layout_.target]);
    if (!warning.empty()) remarks_.warnings.push_back(warning);
  }

  void add_attributes(GraphFile& graph) {
    std::vector<AttributeFile>& attrs = graph.relations[0].attrs;
    const bool is_empty = graph.relations[0].sources.empty() && !options_.one_of_several;
    if (layout_.weight || (is_empty && !options_.weight_column.empty()))
      attrs.push_back(AttributeFile::of(graph.weight_attr = "weight", DType::float64, weights_));
    graph.times_are_dates = times_.has_dates();
    if (layout_.time || (is_empty && !options_.time_column.empty()))
      attrs.push_back(std::move(times_).attribute(graph.time_attr = "time"));
  }

  const ReadOptions& options_;
  Input& input_;
  RowReader rows_;
  EdgeComments comments_;
  FieldSplitter splitter_;
  std::vector<std::string> first_rows_;  // The top rows, without any title.
  TableLayout layout_;
  bool has_values_ = false;
  std::vector<std::string_view> plain_fields_;
  EdgeCollector edges_;
  std::vector<double> weights_;
  TimeList times_;
  RelationColumn relations_;
  DecimalMarks weight_marks_;
  DecimalMarks time_marks_;
  Remarks remarks_;
  bool has_dicts_ = false;
};

}  // namespace

GraphFile read_edge_table(Input& input, const ReadOptions& options) {
  return EdgeTableReader(input, options).read();
}

}  // namespace hopd::import
