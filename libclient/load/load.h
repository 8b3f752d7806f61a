// The one way to load a graph from files, frames and arrays. hopctl and Python turn their arguments
// into these steps, in this order. Each throws hopd::Error.
#pragma once

#include "libclient/import/formats/read_graph.h"
#include "libclient/import/nodes/attribute_table.h"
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

// The tables and columns given for one node type. "x" names the features, and "y" the labels.
struct NodeTables {
  std::vector<NodeAttribute> attrs{};
  ColumnNames id{};
  ColumnNames features{};
  ColumnNames label{};      // Without a "y" in `attrs`, a column of the features' table.
  ColumnNames time{};       // Without `time_attr` in `attrs`, a column of the features' table.
  std::string time_attr{};  // The attribute that holds the nodes' times, if any does.
};

// Completes `given.attrs`, and returns a table for each.
std::vector<import::AttributeTable> read_tables(NodeTables& given,
                                                const import::ReadOptions& options,
                                                import::NodeNumbering& numbering);

// Adds a node type's attributes, and the nodes that only a table names, and gives the type's nodes
// their final numbers. Call it once for each type.
void add_nodes(import::GraphFile& graph, std::size_t type, NodeTables tables,
               const import::ReadOptions& options);

// Throws for an unknown partitioner. Call it before reading the graph, which may take minutes.
void check_partitioner(const partition::Request& request);

// Partitions the graph if `partition` names a method, and sends it to the daemon. Notes and
// warnings for the user are added to `remarks`.
Graph send(const Client& client, const std::string& name, import::GraphFile& graph,
           LoadOptions options, const partition::Request& partition, import::Remarks& remarks);

}  // namespace hopd::load
