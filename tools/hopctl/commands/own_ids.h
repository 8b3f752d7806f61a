// Between the ids that people give and read, and node numbers.
#pragma once

#include "tools/hopctl/commands/commands.h"

namespace hopd::hopctl {

struct NodeList {
  std::string type;
  std::vector<std::string> ids;
  std::vector<std::int64_t> numbers;
};

// From "A,B" or "TYPE:A,B". Without a type they are of `usual_type`, or else of the only one.
NodeList nodes_in(const Graph& graph, std::string_view text, const std::string& usual_type = {});

// Numbers, or strings where the ids were mapped.
Json ids_json(const Graph& graph, const std::vector<std::int64_t>& nodes, const std::string& type);

}  // namespace hopd::hopctl
