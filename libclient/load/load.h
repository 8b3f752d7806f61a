// The one way to load a graph from files, frames and arrays. hopctl and Python turn their arguments
// into these steps, in this order. Each throws hopd::Error.
#pragma once

#include "libclient/import/formats/read_graph.h"
#include "libclient/partition/partition.h"

namespace hopd::load {

using ColumnNames = std::vector<std::string>;

// A plain graph has one source, whose relation has no name. `counts` is by node type.
import::GraphFile read_edges(const std::vector<import::RelationSource>& sources,
                             const std::map<std::string, std::uint64_t>& counts,
                             import::ReadOptions options);

// An attribute from a table that has the nodes' ids, or from an array with a row for each node.
struct NodeAttribute {
  std::string name;
  import::Source table{};
  std::optional<import::AttributeFile> array{};
};

// All that is given for one node type. "x" is the features, and "y" the labels.
struct NodeTables {
  std::vector<NodeAttribute> attrs{};
  ColumnNames id{};
  ColumnNames features{};
  ColumnNames label{};      // Without "y", it is a column of the features' table.
  ColumnNames time{};       // Likewise, without `time_attr`.
  std::string time_attr{};  // The attribute that holds the nodes' times, if any does.
};

// Call it once for each type. It also adds the nodes that only a table has, and gives all of the
// type's nodes their final numbers.
void add_nodes(import::GraphFile& graph, std::size_t type, NodeTables tables,
               const import::ReadOptions& options);

// Call it before the graph is read, which may take minutes.
void check_partitioner(const partition::Request& request);

// Partitions the graph, if `options` has no partition yet, and sends it. What its user should know
// of the outcome is added to `remarks`.
Graph send(const Client& client, const std::string& name, import::GraphFile& graph,
           LoadOptions options, const partition::Request& partition, import::Remarks& remarks);

}  // namespace hopd::load
