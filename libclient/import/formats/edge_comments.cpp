#include "libclient/import/formats/edge_comments.h"

#include <fmt/format.h>

#include <algorithm>

#include "libclient/import/text/row_reader.h"

namespace hopd::import {
namespace {

bool has_space_after_mark(std::string_view text) {
  return text.size() < 2 || text[1] == ' ' || text[1] == '\t' || text[1] == text[0];
}

bool has_width_of_edge(std::string_view text, const TableLayout& layout) {
  const Cells names = names_in_comment(text, layout.separator, layout.columns);
  return try_split(text, layout.separator).size() == layout.columns &&
         (names.empty() || names != layout.names) && !names_the_ends(text, layout.separator);
}

}  // namespace

bool EdgeComments::is_surely_comment(std::string_view text, bool is_below_a_row) {
  if (is_spreadsheet_error(text))
    throw Fault("the source is missing. Fill it in, or remove the line.");
  return !is_below_a_row || has_space_after_mark(text) || std::ranges::count(text, '"') % 2 != 0;
}

void EdgeComments::add_comment(std::string_view text, std::uint64_t line, bool is_below_a_row) {
  ++count_;
  // SNAP's files say "Undirected graph" in a comment at the top.
  call_it_undirected_ |=
      !is_below_a_row && lowered(trimmed(text.substr(1, 40))).starts_with("undirected graph");
  if (!has_space_after_mark(text) && text.find('"') == std::string_view::npos)
    doubt(text, line, false);
}

bool EdgeComments::take_as_edge(std::string_view text, std::uint64_t line,
                                const TableLayout& layout) {
  const bool is_edge = layout.header && layout.starts_with_names && has_width_of_edge(text, layout);
  is_edge ? doubt(text, line, true) : add_comment(text, line, true);
  return is_edge;
}

void EdgeComments::doubt(std::string_view text, std::uint64_t line, bool is_edge) {
  constexpr std::size_t kMostDoubtful = 64;
  if (doubtful_.size() < kMostDoubtful) doubtful_.push_back({line, std::string(text), is_edge});
}

void EdgeComments::check(const TableLayout& layout, const GraphFile& graph) const {
  const NodeFile& nodes = graph.types[0];
  if (doubtful_.empty() || std::ranges::all_of(nodes.ids, is_integer)) return;
  // In blank-separated text "#to do" may be prose, unless the other column has such ids too.
  const EdgeFile& edges = graph.relations[0];
  const bool may_be_prose = layout.separator == kBlanks &&
                            std::ranges::none_of(layout.source == 0 ? edges.targets : edges.sources,
                                                 [&](std::uint32_t node) {
                                                   return starts_like_comment(nodes.ids[node]);
                                                 });
  for (const auto& [line, text, is_edge] : doubtful_) {
    if (!has_width_of_edge(text, layout)) continue;
    // "#ann,bob" may be an edge of ann's that was commented out.
    const std::string unmarked = try_split(text, layout.separator).front().substr(1);
    if (is_edge && !may_be_prose && std::ranges::count(nodes.ids, unmarked) == 0) continue;
    throw Fault(
        fmt::format(
            "{} could be a comment or an edge. Put the id in quotes, or a space after the '{}'.",
            protocol::quote(text), text.front()),
        "", line);
  }
}

}  // namespace hopd::import
