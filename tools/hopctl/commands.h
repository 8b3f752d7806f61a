#pragma once

#include <hopd/client.h>
#include <nlohmann/json.hpp>

#include <string>

#include "libclient/import/edge_file.h"
#include "libclient/partition/partition.h"
#include "libclient/protocol/address.h"

namespace hopd::hopctl {

using Json = nlohmann::ordered_json;

// What a command has to say, for programs and for people. Only one of the two is made.
struct Report {
  std::function<Json()> json;
  std::function<std::string()> text;
};

struct LoadCommand {
  std::string name;
  std::string path;
  import::ReadOptions read;
  LoadOptions load;
  bool reverse = false;
  partition::Request partition;
  std::vector<std::string> train_paths;
  std::optional<std::string> features_path;
  std::optional<std::string> labels_path;
};

// Nodes are the file's own ids.
struct SampleCommand {
  std::string name;
  std::vector<std::string> nodes;
  SampleOptions options;
};

Report load(const Client& client, LoadCommand command);
Report sample(const Client& client, SampleCommand command);
Report subgraph(const Client& client, const SampleCommand& command);
Report list(const Client& client);
Report info(const Client& client, const std::string& name);
Report drop(const Client& client, const std::string& name);
Report status(const Client& client);
Report nodes(const Client& client, const std::string& name, std::optional<int> rank);
Report owner(const Client& client, const SampleCommand& command);
Report cluster_init(const std::vector<protocol::Address>& hosts, const std::string& folder);

Json to_json(const GraphInfo& info);

// Numbers, or strings where the ids were mapped.
Json ids_json(const Graph& graph, const std::vector<std::int64_t>& nodes);

// The largest part's count, over an even share.
double balance_of(const GraphInfo& graph, std::int64_t Part::* count);

inline double share_of(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace hopd::hopctl
