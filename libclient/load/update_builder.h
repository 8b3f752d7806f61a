// The one way to gather an update from files, frames and arrays, for hopctl and Python.
#pragma once

#include <deque>
#include <variant>

#include "libclient/import/text/id_table.h"
#include "libclient/load/load.h"

namespace hopd::load {

// Nodes by the ids that the graph was loaded with. An IdView is borrowed until the update is sent.
using NodeIds = std::variant<IdView, std::vector<std::string>>;

// Call each step at most once for a node type or a relation. Each throws hopd::Error.
class UpdateBuilder {
 public:
  // `newest` must be pinned. It says how to read the ids and the files.
  explicit UpdateBuilder(Graph newest);

  const GraphInfo& info() const { return graph_.info(); }
  import::Remarks remarks;
  std::map<std::string, DType> store;

  void add_edges(const std::string& relation, const NodeIds& sources, const NodeIds& targets);
  void remove_edges(const std::string& relation, const NodeIds& sources, const NodeIds& targets);
  void add_nodes(const std::string& type, const NodeIds& nodes);
  void add_nodes(const std::string& type, std::int64_t count);
  void erase_nodes(const std::string& type, const NodeIds& nodes);

  // `ids` and `converts` are as in RowUpdate.
  void set_node_rows(const std::string& type, import::AttributeFile rows,
                     const std::optional<NodeIds>& ids, bool converts);
  void set_edge_rows(const std::string& relation, import::AttributeFile rows,
                     std::optional<IdView> ids, bool converts);
  void drop_node_attr(const std::string& type, const std::string& name) {
    nodes_of(type).drop_attrs.push_back(name);
  }
  void drop_edge_attr(const std::string& relation, const std::string& name) {
    edges_of(relation).drop_attrs.push_back(name);
  }
  void set_split(const std::string& type, const std::string& name, const NodeIds& nodes);
  void drop_split(const std::string& type, const std::string& name) {
    nodes_of(type).drop_splits.push_back(name);
  }

  // ---- In update_files.cpp. As in a load, a file adds the nodes that it names.

  enum class Use : std::uint8_t { add, remove };
  void read_edges(Use use, const import::RelationSource& given, const import::ReadOptions& asked,
                  bool reverse);
  void read_node_tables(const std::string& type, NodeTables tables, import::ReadOptions options);
  std::vector<std::string> read_ids(const std::string& type, const import::Source& file,
                                    const import::ReadOptions& options);

  Graph send();

 private:
  NodeUpdate& nodes_of(const std::string& type);
  EdgeUpdate& edges_of(const std::string& relation);

  // Returns the nodes as the update names them: by number, or by place in its list of ids.
  IdView name_nodes(const std::string& type, const NodeIds& nodes);
  IdView keep(std::vector<std::uint32_t> numbers) {
    return lists_.emplace_back(std::move(numbers));
  }
  AttributeView keep(import::AttributeFile rows);

  void take_edges(Use use, const std::string& relation, import::GraphFile& file,
                  import::EdgeFile edges);
  import::NodeFile nodes_for_readers(const std::string& type) const;
  import::AttributeFile whole_attribute(const std::string& type, const std::string& name,
                                        import::AttributeTable table,
                                        const std::vector<std::string>& ids);

  Graph graph_;
  std::map<std::string, NodeUpdate> nodes_;
  std::map<std::string, EdgeUpdate> edges_;
  std::map<std::string, import::IdTable<std::string>> ids_;  // For each mapped type.
  std::deque<std::vector<std::uint32_t>> lists_;
  std::deque<import::AttributeFile> attributes_;
};

}  // namespace hopd::load
