#include "libclient/import/formats/read_graph.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "libclient/import/arrays/npy_header.h"
#include "libclient/import/formats/formats.h"
#include "libclient/import/formats/parts.h"
#include "libclient/import/graph/edge_collector.h"
#include "libclient/import/io/fault.h"
#include "libclient/import/io/unpack.h"
#include "libclient/protocol/relation_name.h"

namespace hopd::import {
namespace {

[[noreturn]] void refuse_pickle() {
  throw Fault(
      "it is a pickle, which can run code and is never read. If you trust it, open it in Python, "
      "and give the graph to hopd.connect().load().");
}

// Refuses formats that would otherwise be misread as text, or refused for the wrong reason.
void refuse_known(std::string_view start) {
  if (start.starts_with(kParquetMagic))
    throw Fault(
        "it is Parquet, which cannot be read from a pipe or an archive. Name its own file.");
  if (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5) refuse_pickle();
  if (start.starts_with("\x89HDF") || start.starts_with("MATLAB 5")) {
    throw Fault("it is an HDF5 or MATLAB file. Save its matrix with scipy.sparse.save_npz.");
  }
  if (start.starts_with("\xd0\xcf\x11\xe0")) throw Fault("it is a spreadsheet. Save it as CSV.");
}

// Returns the one member that could hold a graph. Throws Fault unless there is exactly one.
std::string only_graph_in(const Bundle& bundle) {
  std::vector<std::string> names = bundle.names();
  if (std::ranges::any_of(names, [](const std::string& name) { return name.ends_with(".pkl"); }))
    refuse_pickle();
  if (bundle.has("[Content_Types].xml")) throw Fault("it is a spreadsheet. Save it as CSV.");
  const auto keep_only = [&](auto suits) {
    if (names.size() > 1 && std::ranges::any_of(names, suits))
      std::erase_if(names, std::not_fn(suits));
  };
  keep_only([](const std::string& name) { return name.starts_with("out."); });
  keep_only(std::not_fn(is_notice));
  if (names.size() == 1) return names.front();
  constexpr std::size_t kMostListed = 8;
  const std::size_t count = names.size();
  names.resize(std::min(count, kMostListed));
  for (std::string& name : names) name = protocol::quote(name);
  throw Fault(
      fmt::format("it holds {} files{}{}, and is no OGB, GraphBolt or .npz dataset. Name the one "
                  "file that has the edges, or its parts with a pattern such as edges-*.csv.",
                  count, count > 0 ? ", such as " : "", fmt::join(names, ", ")));
}

// Refuses the options for edge tables, which this format would silently ignore.
void refuse_table_options(const ReadOptions& options, const char* format) {
  if (options.one_of_several ||
      (options.source_column.empty() && !options.header && options.ids != IdPolicy::map))
    return;
  throw Fault(fmt::format(
      "{} says what its edges and nodes are. Leave out `src`, `dst`, `header` and `ids`."_marked,
      format));
}

// A dataset's weights and times are attributes that it has anyway.
void name_roles(GraphFile& graph, const ReadOptions& options) {
  std::set<std::string> known;
  const auto add = [&](const AttributeFile& each) {
    known.insert(each.info.name);
    graph.times_are_dates |= each.has_dates && each.info.name == options.time_column;
  };
  for (const NodeFile& nodes : graph.types) std::ranges::for_each(nodes.attrs, add);
  for (const EdgeFile& edges : graph.relations) std::ranges::for_each(edges.attrs, add);
  for (const auto& [wanted, role] : {std::pair(&options.weight_column, &graph.weight_attr),
                                     {&options.time_column, &graph.time_attr}}) {
    if (known.contains(*wanted)) {
      *role = *wanted;
    } else if (!wanted->empty() && role->empty() && !options.one_of_several) {
      throw Fault(fmt::format("it has no attribute {}. Name one of: {}.", protocol::quote(*wanted),
                              protocol::printable(fmt::format("{}", fmt::join(known, ", ")))));
    }
  }
}

// Checks the ids' range, since the partitioners index by them before the daemon sees the graph.
void check_ends(GraphFile& graph, const LoadLimits& limits) {
  for (const EdgeFile& edges : graph.relations) {
    const auto name =
        graph.is_typed() ? protocol::RelationName::parse(edges.relation) : protocol::RelationName{};
    for (const auto& [ids, type] :
         {std::pair(&edges.sources, name.source), {&edges.targets, name.target}}) {
      const std::uint64_t count = graph.type(type).num_nodes;
      if (nodes_needed_for(*ids) <= count) continue;
      throw Fault(
          fmt::format("an edge names node {}, but it counts {} {}nodes, from 0. Correct the count.",
                      std::ranges::max(*ids), count, type.empty() ? "" : type + " "));
    }
  }
  std::uint64_t nodes = 0;
  for (const NodeFile& each : graph.types) nodes += each.num_nodes;
  check_node_count(nodes, limits);
}

GraphFile with_counted_nodes(GraphFile graph, const ReadOptions& options, const char* format) {
  refuse_table_options(options, format);
  check_ends(graph, options.limits);
  name_roles(graph, options);
  graph.counts_nodes = true;
  if (!options.num_nodes || (!graph.is_typed() && graph.types[0].num_nodes == *options.num_nodes))
    return graph;
  if (graph.is_typed() || !graph.types[0].attrs.empty() ||
      *options.num_nodes < graph.types[0].num_nodes) {
    throw Fault(fmt::format("{} counts its own nodes. Leave out `num-nodes`."_marked, format));
  }
  graph.types[0].num_nodes = *options.num_nodes;
  return graph;
}

// Detects the format, which may be any single-file format or an archive, and reads the graph.
GraphFile read_any(Input& input, const ReadOptions& options);

GraphFile read_bundle(const Bundle& bundle, const ReadOptions& options) {
  for (const auto read : {read_graphbolt, read_ogb, read_npz}) {
    if (std::optional<GraphFile> graph = read(bundle, options)) {
      return with_counted_nodes(std::move(*graph), options, "a dataset");
    }
  }
  const std::string name = only_graph_in(bundle);
  GraphFile graph = bundle.read(name, [&](Input& input) { return read_any(input, options); });
  graph.remarks.lead_with("its file " + protocol::quote(name));
  return graph;
}

// Reads the text formats whose lines are independent, and which may thus span several files.
GraphFile read_lines(Input& input, const ReadOptions& options) {
  if (options.format == Format::adjacency) return read_adjacency(input, options);
  std::optional<GraphFile> konect =
      options.format != Format::triples ? read_konect(input, options) : std::nullopt;
  return konect ? std::move(*konect) : read_edge_table(input, options);
}

GraphFile read_any(Input& input, const ReadOptions& options) try {
  refuse_known(input.peek(16));
  if (Bundle::is_archive(input)) return read_bundle(Bundle(input), options);
  if (is_npy(input)) return read_npy(input, options);
  decode(input, options.encoding);
  if (options.format != Format::automatic && options.format != Format::metis)
    return read_lines(input, options);
  if (is_matrix_market(input)) {
    return with_counted_nodes(read_matrix_market(input, options), options, "MatrixMarket");
  }
  if (const std::string format = networkx_format(input); !format.empty()) {
    GraphFile graph = read_through_networkx(input, format, options);
    name_roles(graph, options);
    return graph;
  }
  const bool is_table = !options.source_column.empty() || options.header.has_value();
  if (options.format == Format::metis || (!is_table && is_metis(input))) {
    return with_counted_nodes(read_metis(input, options), options, "METIS");
  }
  return read_lines(input, options);
} catch (const Fault&) {
  input.check_rest();  // Damage can look like a bad line long before its checksum.
  throw;
}

GraphFile read_paths(const std::vector<std::string>& paths, const ReadOptions& options) {
  const std::vector<std::string> files = part_files(paths);
  if (files.size() > 1) {
    if (options.format == Format::metis) throw Fault("METIS is one file. Name that one.");
    Input input = open_parts(files, options);
    GraphFile graph = read_lines(input, options);
    graph.remarks.add(describe_parts(files));
    return graph;
  }
  const std::filesystem::path path = files.at(0);
  std::error_code reported_when_opened;
  if (std::filesystem::is_directory(path, reported_when_opened))
    return read_bundle(Bundle(path, options.limits), options);
  Input input = open_unpacked(path, options.limits, options.progress);
  if (path.filename() != "metadata.yaml") return read_any(input, options);
  return read_bundle(Bundle(std::filesystem::absolute(path).parent_path(), options.limits),
                     options);
}

}  // namespace

GraphFile read_graph(const Source& source, const ReadOptions& options) try {
  const std::shared_ptr<const Frame> frame = frame_of(source, options);
  GraphFile graph = frame ? read_edge_frame(*frame, options) : read_paths(source.paths, options);
  const bool is_empty = !graph.counts_nodes && graph.types[0].num_nodes == 0;
  if (is_empty && !options.num_nodes && !options.one_of_several && !options.has_node_tables) {
    if (frame) throw Fault("it has no rows. For a graph without edges, give `num-nodes`."_marked);
    throw Fault(
        "it holds no edges; lines that start with '#' or '%' are comments. For a graph without "
        "edges, give `num-nodes`."_marked);
  }
  if (!options.one_of_several) find_holes(graph);
  return graph;
} catch (const Fault& fault) {
  throw error_in(source.label(), fault);
}

EdgeFile read_numbered_edges(Input& input, const ReadOptions& options) {
  const ReadOptions numbered{.header = false, .ids = IdPolicy::keep, .limits = options.limits};
  GraphFile graph = is_npy(input) ? read_npy(input, numbered) : read_edge_table(input, numbered);
  return std::move(graph.relations.front());
}

void warn_of_zeros(std::uint64_t count, Remarks& remarks) {
  if (count == 0) return;
  remarks.warnings.push_back(fmt::format(
      "{} stored zero(s) count as edges. SciPy's eliminate_zeros() removes them", count));
}

GraphFile graph_of_matrix(EdgeFile entries, std::uint64_t rows, std::uint64_t columns) {
  GraphFile graph = GraphFile::plain();
  graph.types[0].num_nodes = rows;
  graph.relations[0] = std::move(entries);
  if (rows == columns) return graph;
  graph.types = {NodeFile{"row", rows}, NodeFile{"column", columns}};
  graph.relations[0].relation = "row:to:column";
  graph.remarks.notes = {"it has two kinds of node, joined by the relation row:to:column"};
  return graph;
}

}  // namespace hopd::import
