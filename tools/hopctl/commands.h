#pragma once

#include <hopd/client.h>

#include <string>

#include "libclient/import/edge_file.h"
#include "libclient/import/edge_numbers.h"
#include "libclient/partition/partition.h"
#include "libclient/protocol/address.h"
#include "libclient/report/report.h"

namespace hopd::hopctl {

using report::Json;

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
  std::vector<std::string> targets;  // Of links, whose sources are `nodes`.
  LinkOptions links;
  std::optional<import::TimeList> seed_times;
};

Report load(const Client& client, LoadCommand command);
Report sample(const Client& client, SampleCommand command);
Report links(const Client& client, SampleCommand command);
Report subgraph(const Client& client, const SampleCommand& command);
Report list(const Client& client);
Report info(const Client& client, const std::string& name);
Report drop(const Client& client, const std::string& name);
Report status(const Client& client);
Report nodes(const Client& client, const std::string& name, std::optional<int> rank);
Report owner(const Client& client, const SampleCommand& command);
Report cluster_init(const std::vector<protocol::Address>& hosts, const std::string& folder);

// Numbers, or strings where the ids were mapped.
Json ids_json(const Graph& graph, const std::vector<std::int64_t>& nodes);

}  // namespace hopd::hopctl
