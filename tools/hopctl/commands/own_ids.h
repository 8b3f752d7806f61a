// Converts between the ids that users give and read, and node numbers.
#pragma once

#include "tools/hopctl/commands/commands.h"

namespace hopd::hopctl {

struct NodeList {
  std::string type;
  std::vector<std::string> ids;
  std::vector<std::int64_t> numbers;
};

// Parses "A,B" or "TYPE:A,B". The type defaults to `usual_type`, or else to the graph's only type.
NodeList nodes_in(const Graph& graph, std::string_view text, const std::string& usual_type = {});

// Returns the nodes' ids as JSON numbers, or as strings if the ids were mapped.
Json ids_json(const Graph& graph, const std::vector<std::int64_t>& nodes, const std::string& type);

}  // namespace hopd::hopctl
