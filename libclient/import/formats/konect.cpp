// KONECT's edge lists, whose first two lines are "% sym|asym|bip KIND" and perhaps "% EDGES N1 N2".
#include "libclient/import/formats/formats.h"
#include "libclient/import/graph/relations.h"
#include "libclient/import/io/fault.h"
#include "libclient/import/text/fields.h"

namespace hopd::import {
namespace {

struct KonectHead {
  bool symmetric = false;
  bool bipartite = false;
  bool has_counts = false;
  std::uint64_t sources = 0;  // The count of source nodes. Ids start at 1.
  std::uint64_t targets = 0;
};

// Consumes nothing from `input`.
std::optional<KonectHead> konect_head_of(Input& input) {
  std::string_view start = input.peek(256).substr(0, 256);
  const auto next_line = [&] {
    const std::string_view line = start.substr(0, start.find('\n'));
    start.remove_prefix(std::min(line.size() + 1, start.size()));
    return line.starts_with('%') ? line.substr(1) : "";
  };
  std::string_view first = next_line();
  const std::string_view format = take_word(first);
  if (format != "sym" && format != "asym" && format != "bip") return std::nullopt;
  if (take_word(first) == "dynamic") {
    throw Fault(
        "it is a dynamic KONECT network, whose lines with -1 remove edges. Keep the edges of one "
        "moment, and delete the first line.");
  }
  std::string_view second = next_line();
  take_word(second);
  const auto sources = protocol::number_in<std::uint32_t>(take_word(second));
  const auto targets = protocol::number_in<std::uint32_t>(take_word(second));
  return KonectHead{format == "sym", format == "bip", sources && targets, sources.value_or(0),
                    targets.value_or(0)};
}

void leave_zero_unused(GraphFile& graph) {
  for (NodeFile& nodes : graph.types) {
    if (nodes.ids.empty()) nodes.holes = {0};
  }
}

}  // namespace

std::optional<GraphFile> read_konect(Input& input, const ReadOptions& options) {
  const std::optional<KonectHead> konect = konect_head_of(input);
  if (!konect) return std::nullopt;
  const bool counted = options.ids != IdPolicy::map && konect->has_counts;
  ReadOptions own = options;
  if (konect->bipartite && !options.one_of_several) {
    if (options.num_nodes) throw Fault("it has two kinds of node. Leave out `num-nodes`."_marked);
    own.ids = IdPolicy::undecided;
    std::map<std::string, std::uint64_t> counts;
    if (counted) counts = {{"left", konect->sources + 1}, {"right", konect->targets + 1}};
    std::vector<GraphFile> files;
    GraphFile& file = files.emplace_back(read_edge_table(input, own));
    file.relations[0].relation = "left:to:right";
    file.remarks.notes.emplace_back(
        "its columns number two kinds of node, joined by the relation left:to:right");
    GraphFile graph = join_relations(std::move(files), options, counts);
    if (counted) leave_zero_unused(graph);
    return graph;
  }
  if (counted && !options.num_nodes && !options.one_of_several) {
    own.num_nodes = std::max(konect->sources, konect->targets) + 1;
  }
  GraphFile graph = read_edge_table(input, own);
  if (own.num_nodes != options.num_nodes) leave_zero_unused(graph);
  if (konect->symmetric) {
    graph.reverses = Reverses::to_add;
    graph.remarks.lead_with("KONECT's 'sym': each edge gets its reverse");
  }
  return graph;
}

}  // namespace hopd::import
