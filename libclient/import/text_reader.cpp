// Edge lists, SNAP's and KONECT's among them.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "libclient/import/digits.h"
#include "libclient/import/edge_collector.h"
#include "libclient/import/edge_numbers.h"
#include "libclient/import/fields.h"
#include "libclient/import/formats.h"
#include "libclient/import/konect.h"
#include "libclient/import/relations.h"
#include "libclient/import/row_reader.h"
#include "libclient/import/table_layout.h"
#include "libclient/protocol/text.h"

namespace hopd::import {
namespace {

constexpr std::size_t kMostDoubtfulComments = 64;

class TextReader {
 public:
  TextReader(Input& input, const ReadOptions& options)
      : options_(options),
        input_(input),
        rows_(input,
              [this](std::string_view comment) {
                note_comment(comment);
                return true;
              }),
        edges_(options, "line") {}

  GraphFile read() && {
    try {
      read_rows();
    } catch (Fault& fault) {
      fault.where = fmt::format("line {}", held_line_ != 0 ? held_line_ : rows_.line());
      throw;
    }
    weight_marks_.check();
    time_marks_.check();
    if (comments_ > 0) notes_.push_back(fmt::format("comment lines skipped: {}", comments_));
    if (times_.has_dates()) notes_.emplace_back("dates taken as microseconds since 1970, in UTC");
    GraphFile graph = std::move(edges_).finish(std::move(notes_));
    check_first_row_is_an_edge(graph);
    std::vector<AttributeFile>& attrs = graph.relations[0].attrs;
    const bool is_empty = graph.relations[0].sources.empty() && !options_.one_of_several;
    if (layout_.weight || (is_empty && !options_.weight_column.empty())) {
      attrs.push_back(AttributeFile::of(graph.weight_attr = "weight", DType::float64, weights_));
    }
    if (layout_.time || (is_empty && !options_.time_column.empty()))
      attrs.push_back(times_.attribute(graph.time_attr = "time"));
    graph.times_are_dates = times_.has_dates();
    return graph;
  }

 private:
  void read_rows() {
    read_top();
    while (layout_.columns > 0) {
      edges_.expect_rest(input_.share_read());
      if (!layout_.weight && !layout_.time) read_plain_rows();
      const std::optional<std::string_view> row = rows_.next();
      if (!row) break;
      add_row(*row, rows_.line());
    }
    check_doubtful_comments();
  }

  void read_top() {
    const auto [rows, numbers, comment, separator] = rows_.top();
    if (rows.empty()) return;
    held_line_ = numbers.front();
    std::size_t first = count_title_lines(rows, options_);
    held_line_ = numbers[first];
    const std::string second = first + 1 < rows.size() ? rows[first + 1] : "";
    layout_ = detect_layout({comment, rows[first], second, separator}, options_);
    notes_.insert(notes_.begin(), layout_.description);
    if (first > 0) {
      notes_.push_back(fmt::format("{} line(s) from {} taken for a title (else --no-header)", first,
                                   protocol::quote(rows[0])));
    }
    for (first += layout_.header ? 1 : 0; first < rows.size(); ++first)
      add_row(rows[first], held_line_ = numbers[first]);
    held_line_ = 0;
  }

  // Nearly all lines of a large file are numbers and single separators. This takes such lines
  // straight from the buffer, and stops at any other.
  void read_plain_rows() {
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
        while (is_digit(*at) || *at == '.' || *at == '-') ++at;
      }
      if (at == start) return nullptr;
    }
    if (*at != '\n' && *at != '\r') return nullptr;
    rows_.count(1);
    edges_.add(source, target);
    return at + (at[0] == '\r' && at[1] == '\n' ? 2 : 1);
  }

  // A header's words occur nowhere else, but an edge's ends need not either.
  void check_first_row_is_an_edge(const GraphFile& graph) const {
    const EdgeFile& edges = graph.relations[0];
    if (!layout_.may_have_header || edges.sources.size() < 2) return;
    const std::array ends{edges.sources[0], edges.targets[0]};
    for (const auto* nodes : {&edges.sources, &edges.targets}) {
      if (std::find_first_of(nodes->begin() + 1, nodes->end(), ends.begin(), ends.end()) !=
          nodes->end())
        return;
    }
    const std::vector<std::string>& ids = graph.types[0].ids;
    if (ids.empty() || ends[0] == ends[1]) return;
    throw Fault(fmt::format(
        "only the first row has {} and {}, so it could be a header or an edge. Pass --header or "
        "--no-header.",
        protocol::quote(ids[ends[0]]), protocol::quote(ids[ends[1]])));
  }

  void note_comment(std::string_view comment) {
    if (++comments_ <= kMostDoubtfulComments && comment.starts_with("# Undirected graph")) {
      notes_.emplace_back(
          "it calls itself undirected: if it lists each edge once, --undirected adds both");
    }
    if (is_spreadsheet_error(comment)) {
      throw Fault("the source is missing. Fill it in, or remove the line.");
    }
    const bool spaced = comment.size() < 2 || comment[1] == ' ' || comment.starts_with("//");
    if (!spaced && doubtful_.size() < kMostDoubtfulComments) {
      doubtful_.emplace_back(rows_.line(), comment);
    }
  }

  // Among names, "#tag,alice" may well be an edge. Only the whole file shows whether it has names.
  void check_doubtful_comments() {
    if (!edges_.has_text_ids()) return;
    for (const auto& [number, comment] : doubtful_) {
      held_line_ = number;
      if (comment.find('"') != std::string::npos || names_the_ends(comment, layout_.separator) ||
          splitter_.split(comment, layout_.separator).size() != layout_.columns) {
        continue;
      }
      throw Fault(fmt::format(
          "{} could be a comment or an edge. Put the id in quotes, or a space after the '{}'.",
          protocol::quote(comment), comment.front()));
    }
  }

  void add_row(std::string_view line, std::uint64_t number) {
    if (line == layout_.header_line) return;  // Files were joined.
    const auto* fields = &splitter_.split(line, layout_.separator);
    if (fields->size() == 1 && layout_.separator == '\t' && !edges_.has_text_ids()) {
      // Files of numbers mix tabs and spaces.
      fields = &splitter_.split(line, kBlanks);
      if (!std::ranges::all_of(*fields, is_number)) fields = &splitter_.split(line, '\t');
    }
    if (fields->size() != layout_.columns) check_uneven_row(line, *fields);
    const std::string_view source = (*fields)[layout_.source];
    const std::string_view target = (*fields)[layout_.target];
    if (source.empty() || target.empty()) {
      throw Fault(fmt::format("{} has no {}. Fill it in, or remove the line.",
                              protocol::quote(line), source.empty() ? "source" : "target"));
    }
    edges_.add(source, target, number);
    const auto field = [&](std::size_t column) {
      return column < fields->size() ? (*fields)[column] : "";
    };
    if (layout_.weight)
      weights_.push_back(weight_in(weight_marks_.with_point(field(*layout_.weight))));
    if (!layout_.time) return;
    times_.add(time_marks_.with_point(field(*layout_.time)));
    if (times_.has_dates() && field(*layout_.time).find(':') == std::string_view::npos &&
        field(*layout_.time + 1).find(':') == 2) {
      throw Fault("the time of day stands in a column of its own. Join it to the date with a T.");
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
      remedy = layout_.header ? "Give the header a name for each column."
                              : "If each line is one edge, name its ends with --src and --dst. If "
                                "it is METIS's, --format metis tells what is wrong with it.";
    }
    throw Fault(fmt::format("{} has {} column(s), but the first row has {}. {}",
                            protocol::quote(line), fields.size(), layout_.columns, remedy));
  }

  const ReadOptions& options_;
  Input& input_;
  RowReader rows_;
  FieldSplitter splitter_;
  TableLayout layout_;
  EdgeCollector edges_;
  std::vector<double> weights_;
  TimeList times_;
  DecimalMarks weight_marks_;
  DecimalMarks time_marks_;
  std::vector<std::string> notes_;
  std::uint64_t comments_ = 0;
  std::vector<std::pair<std::uint64_t, std::string>> doubtful_;
  std::uint64_t held_line_ = 0;  // The line at fault, where that is not the last one read.
};

}  // namespace

GraphFile read_text(Input& input, const ReadOptions& options) {
  const std::optional<KonectHead> konect = KonectHead::of(input);
  if (!konect) return TextReader(input, options).read();
  const bool counted = options.ids != IdPolicy::map && konect->sources && konect->targets;
  ReadOptions own = options;
  if (konect->bipartite && !options.one_of_several) {
    if (options.num_nodes) throw Fault("it has two kinds of node. Leave out --num-nodes.");
    own.ids = IdPolicy::undecided;
    std::map<std::string, std::uint64_t> counts;
    if (counted)
      counts = {{"left", konect->sources.value_or(0) + 1},
                {"right", konect->targets.value_or(0) + 1}};
    return as_two_types(TextReader(input, own).read(), options, "left:to:right", counts);
  }
  if (counted && !options.num_nodes && !options.one_of_several) {
    own.num_nodes = std::max(konect->sources.value_or(0), konect->targets.value_or(0)) + 1;
  }
  GraphFile graph = TextReader(input, own).read();
  if (konect->symmetric) {
    graph.reverses = Reverses::to_add;
    graph.notes.insert(graph.notes.begin(), "KONECT's 'sym': each edge gets its reverse");
  }
  return graph;
}

}  // namespace hopd::import
