// A .npz of one sparse matrix, or of a graph with its features and labels.
#include <fmt/format.h>

#include <algorithm>

#include "libclient/import/arrays/npy_array.h"
#include "libclient/import/arrays/npy_header.h"
#include "libclient/import/arrays/sparse_matrix.h"
#include "libclient/import/formats/formats.h"
#include "libclient/import/graph/masks.h"

namespace hopd::import {
namespace {

std::string attribute_for(const std::string& member) {
  for (const auto* name : {"features", "node_features", "node_feat", "attr_matrix"}) {
    if (member == name) return "x";
  }
  return member == "labels" || member == "node_labels" ? "y" : member;
}

// Counts an array's zeros as it streams by, without keeping the array in memory.
std::uint64_t count_zeros(Input& input) {
  const std::size_t width = read_npy_header(input).width;
  std::uint64_t zeros = 0;
  for (std::string_view rest; width > 0 && (rest = input.peek(width)).size() >= width;) {
    input.skip(rest.size() - rest.size() % width);
    for (; rest.size() >= width; rest.remove_prefix(width))
      zeros += rest.substr(0, width).find_last_not_of('\0') == std::string_view::npos ? 1 : 0;
  }
  return zeros;
}

GraphFile from_matrix(const Bundle& npz, const std::string& prefix, const ReadOptions& options) {
  SparseMatrix matrix = read_sparse_matrix(npz, prefix, options.limits);
  if (matrix.rows != matrix.columns && !options.one_of_several) {
    throw Fault(
        fmt::format("its matrix is {} by {}, so it is no graph's adjacency. If it holds features, "
                    "give it to `features`; if it joins two kinds of node, to `relation`."_marked,
                    matrix.rows, matrix.columns));
  }
  GraphFile graph = graph_of_matrix(std::move(matrix.entries), matrix.rows, matrix.columns);
  graph.remarks.notes = {fmt::format("a sparse matrix, {} by {}: edges run from row to column",
                                     matrix.rows, matrix.columns)};
  for (const auto& [column, name, role] :
       {std::tuple(options.weight_column, "weight", &graph.weight_attr),
        {options.time_column, "time", &graph.time_attr}}) {
    if (column != "3" && column != "value" && column != "data" && column != name) continue;
    AttributeFile values = read_member(npz, prefix + "data");
    check_rows(values, graph.relations[0].sources.size(), "edge");
    *role = values.info.name = name;
    graph.relations[0].attrs.push_back(std::move(values));
  }
  if (graph.time_attr.empty())
    warn_of_zeros(npz.read(prefix + "data.npy", count_zeros), graph.remarks);
  return graph;
}

// Takes the node count from num_nodes, the features or the labels: the last nodes may lack edges.
std::uint64_t stated_nodes(const Bundle& npz, std::uint64_t least, const ReadOptions& options) {
  if (npz.has("num_nodes.npy")) {
    const std::vector<std::uint32_t> count = ids_in(read_member(npz, "num_nodes"), UINT32_MAX);
    if (count.size() == 1) return count[0];
    throw Fault("its num_nodes is not one number. Save one graph in the file.");
  }
  std::uint64_t most = std::max(least, options.num_nodes.value_or(0));
  for (const std::string& member : npz.names()) {
    const std::string name = attribute_for(std::filesystem::path(member).stem());
    if ((name != "x" && name != "y") || !member.ends_with(".npy")) continue;
    const NpyHeader header = npz.read(member, read_npy_header);
    if (!header.shape.empty()) most = std::max(most, header.shape[0]);
  }
  return most;
}

GraphFile from_edge_index(const Bundle& npz, const std::string& name, const ReadOptions& options) {
  GraphFile graph = GraphFile::plain();
  const EdgeFile& edges = graph.relations[0] =
      npz.read(name + ".npy", [&](Input& input) { return read_numbered_edges(input, options); });
  const std::uint64_t least =
      std::max(nodes_needed_for(edges.sources), nodes_needed_for(edges.targets));
  graph.types[0].num_nodes = stated_nodes(npz, least, options);
  check_node_count(graph.types[0].num_nodes, options.limits);
  graph.remarks.notes = {fmt::format("a .npz, with its edges in '{}'", name)};
  return graph;
}

// Adds the numeric arrays that have a row for each node or edge. Text and pickles stay unread.
void add_other_arrays(const Bundle& npz, const std::string& topology, GraphFile& graph) {
  NodeFile& nodes = graph.types[0];
  if (has_sparse_matrix(npz, "attr_")) {
    nodes.attrs.push_back(read_dense_matrix(npz, "attr_", nodes.num_nodes));
    nodes.attrs.back().info.name = "x";
  }
  for (const std::string& member : npz.names()) {
    const std::string name =
        member.substr(0, member.size() - std::min<std::size_t>(member.size(), 4));
    const bool is_read =
        name.starts_with(topology) || (name.starts_with("attr_") && name != "attr_matrix");
    if (is_read || name == "num_nodes" || !member.ends_with(".npy")) continue;
    const NpyHeader header = npz.read(member, read_npy_header);
    const bool of_edges = name.starts_with("edge_");
    const bool has_numbers = !header.shape.empty() &&
                             std::string_view("biufM").find(header.kind) != std::string_view::npos;
    const bool has_rows =
        has_numbers &&
        header.shape[0] == (of_edges ? graph.relations[0].sources.size() : nodes.num_nodes);
    AttributeFile array;
    if (has_rows || (has_numbers && is_mask_name(name))) array = read_member(npz, name);
    Splits splits = of_edges ? Splits() : splits_in_mask(array.view(), nodes.num_nodes);
    if (!has_rows && splits.empty()) {
      graph.remarks.warnings.push_back(fmt::format("{} left out: it is not numbers for each {}",
                                                   protocol::quote(name),
                                                   of_edges ? "edge" : "node"));
    }
    nodes.splits.merge(splits);
    if (!has_rows) continue;
    if (!npz.has(attribute_for(name) + ".npy")) array.info.name = attribute_for(name);
    add_attribute(of_edges ? graph.relations[0].attrs : nodes.attrs, std::move(array));
  }
}

}  // namespace

std::optional<GraphFile> read_npz(const Bundle& bundle, const ReadOptions& options) {
  if (has_sparse_matrix(bundle, "")) return from_matrix(bundle, "", options);
  for (const std::string topology : {"adj_", "edge_index", "edges"}) {
    const bool is_matrix = topology == "adj_";
    if (is_matrix ? !has_sparse_matrix(bundle, topology)
                  : !bundle.has(topology + ".npy") || bundle.names().size() == 1)
      continue;
    GraphFile graph = is_matrix ? from_matrix(bundle, topology, options)
                                : from_edge_index(bundle, topology, options);
    if (!options.one_of_several) add_other_arrays(bundle, topology, graph);
    return graph;
  }
  return std::nullopt;
}

}  // namespace hopd::import
