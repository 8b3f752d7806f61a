// Adjacency lists: each line is a source, and then its targets.
#include <fmt/format.h>

#include <algorithm>

#include "libclient/import/formats/formats.h"
#include "libclient/import/graph/edge_collector.h"
#include "libclient/import/text/row_reader.h"

namespace hopd::import {
namespace {

// Whole numbers may be set apart in any way, as in "0: [1, 2]".
constexpr std::string_view kBetweenNumbers = " \t\r,;|:[]()\"";

bool holds_only_numbers(std::string_view row) {
  return std::ranges::all_of(row, [](char c) {
    return (c >= '0' && c <= '9') || kBetweenNumbers.find(c) != std::string_view::npos;
  });
}

class AdjacencyReader {
 public:
  AdjacencyReader(Input& input, const ReadOptions& options)
      : options_(options),
        rows_(input, [](std::string_view /*comment*/) { return true; }),
        edges_(options, "line") {}

  GraphFile read() && {
    rows_.naming_the_line([&] {
      const TopRows top = rows_.top();
      find_layout(top);
      rows_.for_each(top, 0, [&](std::string_view row) { add_row(row); });
    });
    GraphFile graph = std::move(edges_).finish();
    graph.remarks.notes = {"an adjacency list: edges run from each line's first id to its others"};
    return graph;
  }

 private:
  void find_layout(const TopRows& top) {
    if (top.rows.empty()) return;
    rows_.hold_line(top.lines.front());
    const auto below = std::span(top.rows).subspan(1);
    if (!options_.header && !below.empty() && std::ranges::all_of(below, holds_only_numbers) &&
        top.rows[0].find_first_of("0123456789") == std::string::npos) {
      throw Fault(fmt::format("{} could be a header. Pass `header` or `no-header`."_marked,
                              protocol::quote(top.rows[0])));
    }
    const auto cuts_a_row = [&](Separator each) {
      return std::ranges::any_of(top.rows, [&](const std::string& row) {
        return try_split(row, each.character).size() > 1;
      });
    };
    const auto* const found = std::ranges::find_if(kSeparators, cuts_a_row);
    separator_ = top.separator.value_or(found != kSeparators.end() ? found->character : kBlanks);
    if (options_.header == true) rows_.set_header(top.rows[0], "", separator_);
  }

  void add_row(std::string_view row) {
    source_ = {};
    has_targets_ = false;
    holds_only_numbers(row) ? add_numbers(row) : add_names(row);
    if (!has_targets_ && !source_.empty()) edges_.add_node(source_, rows_.line());
  }

  void add_numbers(std::string_view row) {
    while (!row.empty()) {
      const std::string_view id = row.substr(0, row.find_first_of(kBetweenNumbers));
      add_id(id);
      row.remove_prefix(std::min(id.size() + 1, row.size()));
    }
  }

  void add_names(std::string_view row) {
    for (const std::string_view id : splitter_.split(row, separator_)) {
      // As in "ann<tab>bob,cy", or "ann: bob, cy".
      const bool holds_list = !FieldSplitter::was_quoted(id, row) &&
                              (id.find(',') != std::string_view::npos ||
                               (source_.empty() && id.find(": ") != std::string_view::npos));
      if (holds_list) {
        throw Fault(
            fmt::format("{} could be one id or several. Put it in quotes, or write one "
                        "separator throughout.",
                        protocol::quote(id)));
      }
      add_id(source_.empty() && id.ends_with(':') ? id.substr(0, id.size() - 1) : id);
    }
  }

  void add_id(std::string_view id) {
    if (id.empty()) return;
    if (source_.empty()) {
      source_ = id;
    } else {
      edges_.add(source_, id, rows_.line());
      has_targets_ = true;
    }
  }

  const ReadOptions& options_;
  RowReader rows_;
  FieldSplitter splitter_;
  EdgeCollector edges_;
  char separator_ = kBlanks;
  std::string_view source_;  // The first id on the current line.
  bool has_targets_ = false;
};

}  // namespace

GraphFile read_adjacency(Input& input, const ReadOptions& options) {
  const bool names_values = !(options.weight_column + options.time_column).empty();
  if (!options.one_of_several && (names_values || !options.source_column.empty())) {
    throw Fault(
        "an adjacency list has no columns. Leave out `src`, `dst`, `weight` and `time`."_marked);
  }
  return AdjacencyReader(input, options).read();
}

}  // namespace hopd::import
