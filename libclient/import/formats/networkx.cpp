// GraphML, GEXF, GML, Pajek and NetworkX's own edge lists. NetworkX reads them, in a child process.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "libclient/import/arrays/npy_array.h"
#include "libclient/import/arrays/sparse_matrix.h"
#include "libclient/import/formats/formats.h"
#include "libclient/import/graph/edge_collector.h"
#include "libclient/import/io/filter_program.h"
#include "libclient/import/text/fields.h"

namespace hopd::import {
namespace {

constexpr std::string_view kDictEdgeList = "a NetworkX edge list";

// As in: 0 1 {'weight': 2.5}
bool ends_in_dict(std::string_view line) {
  const std::size_t start = line.find("{'");
  return start != std::string_view::npos && start >= 4 && line.ends_with('}') &&
         std::string_view(" \t,").find(line[start - 1]) != std::string_view::npos;
}

bool opens_gml(std::string_view text) {
  if (!text.starts_with("graph")) return false;
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n", 5), text.size()));
  return text.starts_with('[');
}

bool are_node_numbers(const std::vector<std::string>& ids) {
  return std::ranges::all_of(ids, [&](const std::string& id) {
    const std::uint64_t number = protocol::number_in<std::uint64_t>(id).value_or(UINT64_MAX);
    return number < ids.size() && id == std::to_string(number);
  });
}

// A graph that lists its nodes has no holes, so it keeps their ids only if they count from 0.
GraphFile with_nodes(const std::vector<std::string>& ids, bool lists_nodes, ReadOptions options) {
  const bool may_map = options.ids == IdPolicy::automatic && !options.num_nodes;
  const bool must_map = lists_nodes && may_map && !are_node_numbers(ids);
  if (must_map) options.ids = IdPolicy::map;
  EdgeCollector collector(options, "node");
  for (std::size_t i = 0; i < ids.size(); ++i) collector.add_node(ids[i], i + 1);
  GraphFile graph = std::move(collector).finish();
  if (must_map) graph.types[0].why_mapped = "because they do not count from 0";
  return graph;
}

// Puts in node order the rows of `listed`, which follow `nodes.edgeless`. Holes get zeros.
AttributeFile placed(const AttributeFile& listed, const NodeFile& nodes) {
  const std::size_t width = listed.values.size() / nodes.edgeless.size();
  AttributeFile all{listed.info, std::vector<char>(nodes.num_nodes * width), listed.has_dates};
  all.info.shape[0] = static_cast<std::int64_t>(nodes.num_nodes);
  for (std::size_t row = 0; row < nodes.edgeless.size(); ++row)
    std::copy_n(listed.values.data() + row * width, width,
                all.values.data() + nodes.edgeless[row] * width);
  return all;
}

}  // namespace

std::string networkx_format(Input& input) {
  constexpr std::size_t kTellingBytes = 1 << 16;
  std::string_view rest = input.peek(kTellingBytes).substr(0, kTellingBytes);
  if (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
  if (rest.starts_with('<') && rest.find("<graphml") != std::string_view::npos) return "GraphML";
  if (rest.starts_with('<') && rest.find("<gexf") != std::string_view::npos) return "GEXF";
  for (bool is_first = true; !rest.empty();) {
    const std::string_view line = trimmed(rest.substr(0, rest.find('\n')));
    const std::string start = lowered(line.substr(0, 9));
    if (is_first && (start == "*vertices" || start.starts_with("*network"))) return "Pajek";
    if (is_first && opens_gml(trimmed(rest))) return "GML";
    const bool is_comment = line.empty() || line.starts_with('#') || line.starts_with('%');
    if (!is_comment && ends_in_dict(line)) return std::string(kDictEdgeList);
    if (!is_comment && !start.starts_with("creator ") && !start.starts_with("version ")) {
      if (!line.ends_with("{}")) break;
      is_first = false;
    }
    rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  }
  return "";
}

GraphFile read_through_networkx(Input& input, const std::string& format,
                                const ReadOptions& options) {
  const bool names_columns =
      !options.one_of_several && (!options.source_column.empty() || options.header);
  const bool names_values = !options.weight_column.empty() || !options.time_column.empty();
  if (format == kDictEdgeList &&
      (names_columns || (options.networkx_reader.empty() && !names_values)))
    return read_edge_table(input, options);
  if (options.networkx_reader.empty()) {
    throw Fault(fmt::format(
        "it is {}, which hopd reads through NetworkX. Run: pip install networkx; then load it from "
        "Python, or with the hopctl of hopd's wheel.",
        format));
  }
  if (names_columns)
    throw Fault(fmt::format(
        "it is {}, which has no columns. Leave out `src`, `dst` and `header`."_marked, format));
  std::vector<std::string> command = options.networkx_reader;
  command.push_back(format);
  Input archive = run_filter(command, input, options.progress);
  GraphFile graph = read_networkx_archive(Bundle(archive), options);
  graph.remarks.lead_with(format + ", read through NetworkX");
  return graph;
}

GraphFile read_networkx_archive(const Bundle& bundle, const ReadOptions& options) {
  const nlohmann::json about = bundle.read(
      "graph.json", [](Input& input) { return nlohmann::json::parse(input.peek_all()); });
  const auto ids = about["ids"].get<std::vector<std::string>>();
  GraphFile graph = with_nodes(ids, about["lists_nodes"], options);
  NodeFile& nodes = graph.types[0];
  EdgeFile& edges = graph.relations[0];
  edges.sources = ids_in(read_member(bundle, "sources"), ids.size());
  edges.targets = ids_in(read_member(bundle, "targets"), ids.size());
  check_edge_count(edges.sources.size(), options.limits);
  graph.renumber("", nodes.edgeless);
  const auto attribute = [&](const std::string& name, const nlohmann::json& member) {
    AttributeFile array = read_member(bundle, member);
    array.info.name = name;
    return array;
  };
  for (const auto& each : about["edge_attrs"]) edges.attrs.push_back(attribute(each[0], each[1]));
  for (const std::string name : about["left_out"]) {
    graph.remarks.warnings.push_back(
        fmt::format("{} left out: it is not numbers of one shape", protocol::quote(name)));
  }
  for (const auto& each : about["node_attrs"]) {
    if (options.one_of_several) {
      graph.remarks.warnings.push_back(fmt::format("{} left out: a relation has no node attributes",
                                                   protocol::quote(each[0].get<std::string>())));
    } else {
      nodes.attrs.push_back(placed(attribute(each[0], each[1]), nodes));
    }
  }
  if (!nodes.attrs.empty()) {
    // The node count is fixed, since a node that a table added would lack these attributes.
    find_holes(graph);
    nodes.range = NodeRange::stated;
  }
  if (!about["directed"]) {
    if (joins_two_types(options.relation))
      throw Fault(
          "it is undirected, so nothing shows which end is of which type. Save it directed.");
    graph.reverses = Reverses::to_add;
    graph.remarks.notes.emplace_back("it is undirected, so each edge gets its reverse");
  }
  return graph;
}

}  // namespace hopd::import
