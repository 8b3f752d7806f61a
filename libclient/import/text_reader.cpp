#include "libclient/import/text_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "libclient/import/edge_collector.h"
#include "libclient/import/edge_numbers.h"
#include "libclient/import/fields.h"
#include "libclient/import/line_reader.h"
#include "libclient/import/table_layout.h"
#include "libclient/protocol/text.h"

namespace hopd::import {
namespace {

constexpr std::size_t kMostDoubtfulComments = 64;

bool is_comment(std::string_view line) {
  return line.starts_with('#') || line.starts_with('%') || line.starts_with("// ");
}

class TextReader {
 public:
  TextReader(Input& input, const ReadOptions& options)
      : options_(options), lines_(input), edges_(options.ids, options.num_nodes, "line") {}

  EdgeFile read() && {
    try {
      read_rows();
    } catch (Fault& fault) {
      fault.where = fmt::format("line {}", held_line_ != 0 ? held_line_ : lines_.number());
      throw;
    }
    if (comments_ > 0) notes_.push_back(fmt::format("comment lines skipped: {}", comments_));
    if (times_.has_dates()) notes_.emplace_back("dates taken as microseconds since 1970, in UTC");
    EdgeFile file = std::move(edges_).finish(std::move(notes_));
    file.times_are_dates = times_.has_dates();
    if (!options_.weight_column.empty()) file.weights = std::move(weights_);
    if (!options_.time_column.empty()) file.times = std::move(times_).take();
    return file;
  }

 private:
  void read_rows() {
    const std::string first(next_row().value_or(""));
    if (first.empty()) return;
    const std::uint64_t first_line = lines_.number();
    std::optional<std::string_view> row = next_row();

    held_line_ = first_line;
    layout_ = detect_layout(first, row.value_or(""), options_);
    notes_.insert(notes_.begin(), layout_.description);
    if (!layout_.header) add_row(first, first_line);
    held_line_ = 0;
    for (; row; row = next_row()) add_row(*row, lines_.number());
    check_doubtful_comments();
  }

  std::optional<std::string_view> next_row() {
    while (const std::optional<std::string_view> line = lines_.next()) {
      const std::string_view text = trimmed(*line);
      if (is_comment(text)) {
        note_comment(text);
      } else if (text.find_first_not_of(",;\t ") != std::string_view::npos) {
        return line;
      }
    }
    return std::nullopt;
  }

  void note_comment(std::string_view comment) {
    if (++comments_ == 1 && comment.starts_with("% sym")) {
      notes_.emplace_back("it lists each edge of an undirected graph once: --undirected adds both");
    }
    constexpr std::string_view kBanner = "matrixmarket";
    const std::string_view word =
        comment.substr(std::min(comment.find_first_not_of('%'), comment.size()), kBanner.size());
    if (std::ranges::equal(word, kBanner,
                           [](unsigned char a, char b) { return std::tolower(a) == b; })) {
      throw Fault("this is MatrixMarket, not an edge list. Save its entries as one.");
    }
    if (comment.starts_with("#N/A")) {
      throw Fault("the source is missing. Fill it in, or remove the line.");
    }
    const bool spaced = comment.size() < 2 || comment[1] == ' ' || comment.starts_with("//");
    if (!spaced && doubtful_.size() < kMostDoubtfulComments) {
      doubtful_.emplace_back(lines_.number(), comment);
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
    if (line == layout_.header_line) throw Fault("the header stands here again. Remove the line.");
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
    if (layout_.weight) weights_.push_back(weight_in(field(*layout_.weight)));
    if (!layout_.time) return;
    times_.add(field(*layout_.time));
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
                              : "If each line is one edge, name its ends with --src and --dst. An "
                                "adjacency list, such as METIS's, must be converted first.";
    }
    throw Fault(fmt::format("{} has {} column(s), but the first row has {}. {}",
                            protocol::quote(line), fields.size(), layout_.columns, remedy));
  }

  const ReadOptions& options_;
  LineReader lines_;
  FieldSplitter splitter_;
  TableLayout layout_;
  EdgeCollector edges_;
  std::vector<double> weights_;
  TimeList times_;
  std::vector<std::string> notes_;
  std::uint64_t comments_ = 0;
  std::vector<std::pair<std::uint64_t, std::string>> doubtful_;
  std::uint64_t held_line_ = 0;  // The line at fault, where that is not the last one read.
};

}  // namespace

EdgeFile read_text(Input& input, const ReadOptions& options) {
  try {
    return TextReader(input, options).read();
  } catch (const Fault&) {
    input.check_rest();  // Corrupt gzip can look like a bad line long before its checksum.
    throw;
  }
}

}  // namespace hopd::import
