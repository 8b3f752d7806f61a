#include "libclient/import/formats/layout_checks.h"

#include <fmt/format.h>

#include <algorithm>

namespace hopd::import {
namespace {

// Throws if the first row's two ids occur nowhere else, since that row could then be a header.
void check_first_row_is_an_edge(const TableLayout& layout, const GraphFile& graph) {
  const EdgeFile& edges = graph.relations[0];
  if (!layout.may_have_header || edges.sources.size() < 2) return;
  const std::array ends{edges.sources[0], edges.targets[0]};
  for (const auto* nodes : {&edges.sources, &edges.targets}) {
    if (std::find_first_of(nodes->begin() + 1, nodes->end(), ends.begin(), ends.end()) !=
        nodes->end())
      return;
  }
  const std::vector<std::string>& ids = graph.types[0].ids;
  if (ids.empty() || ends[0] == ends[1]) return;
  throw Fault(
      fmt::format("only the first row has {} and {}, so it could be a header or an edge. Pass "
                  "`header` or `no-header`."_marked,
                  protocol::quote(ids[ends[0]]), protocol::quote(ids[ends[1]])));
}

// An edge with a weight and a time has four numbers, and seldom more.
void check_is_no_edge_index(const TableLayout& layout, const GraphFile& graph) {
  if (graph.relations[0].sources.size() != 2 || layout.left_out.size() < 3 || !layout.names.empty())
    return;
  throw Fault(
      "its two rows could be two edges, or all sources and all targets. If they are edges, pass "
      "`src` 1 `dst` 2; else write one edge a line."_marked);
}

void check_header_is_no_edge(const TableLayout& layout, const GraphFile& graph) {
  if (!layout.header_may_be_edge) return;
  for (const std::size_t end : {layout.source, layout.target}) {
    if (is_number(layout.names[end]) ||
        std::ranges::count(graph.types[0].ids, layout.names[end]) == 0)
      continue;
    throw Fault(
        fmt::format("{} is a node too, so the first row could be a header or an edge. Pass "
                    "`header` or `no-header`."_marked,
                    protocol::quote(layout.names[end])));
  }
}

}  // namespace

void check_layout(const TableLayout& layout, const GraphFile& graph, const ReadOptions& options) {
  check_first_row_is_an_edge(layout, graph);
  check_header_is_no_edge(layout, graph);
  if (options.source_column.empty()) check_is_no_edge_index(layout, graph);
}

}  // namespace hopd::import
