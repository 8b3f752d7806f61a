// Text files with one entry a line, packed or not. Blank lines and '#' comments are skipped. Both
// readers throw hopd::Error, naming the file, the line and the remedy.
#pragma once

#include <unordered_map>

#include "libclient/import/graph_file.h"

namespace hopd::import {

// From a graph's own ids to node numbers. It borrows the graph.
class NodeFinder {
 public:
  explicit NodeFinder(const NodeFile& graph);
  std::optional<std::uint32_t> find(std::string_view id) const;

 private:
  std::uint64_t num_nodes_;
  std::unordered_map<std::string_view, std::uint32_t> mapped_;
};

// A rank for each node, in order.
std::vector<std::uint32_t> read_owners(const std::string& path, std::uint64_t num_nodes,
                                       std::uint32_t ranks);

// Some of the graph's own ids, as node numbers.
std::vector<std::uint32_t> read_nodes(const std::string& path, const NodeFile& graph,
                                      const std::string& encoding = {});

}  // namespace hopd::import
