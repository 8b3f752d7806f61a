#pragma once

#include <hopd/client.h>

#include <string>

#include "libclient/load/load.h"
#include "libclient/protocol/address.h"
#include "libclient/report/report.h"

namespace hopd::hopctl {

using report::Json;

// A command's output, as JSON and as text. Only one of the two functions is called.
struct Report {
  std::function<Json()> json;
  std::function<std::string()> text;
  bool failed = false;
};

// A value for the named node type or relation. An empty name applies to all of them.
template <class Value>
using Named = std::pair<std::string, Value>;

struct LoadCommand {
  std::string name;
  std::vector<std::string> paths;
  std::vector<import::RelationSource> relations;
  std::vector<Named<std::uint64_t>> node_counts;
  import::ReadOptions read;
  LoadOptions load;
  std::vector<Named<DType>> store;
  bool reverse = false;
  bool dry_run = false;
  partition::Request partition;
  // Each is FILE, or for a typed graph TYPE=FILE.
  std::vector<std::string> train;
  std::vector<std::string> features;
  std::vector<std::string> labels;
  std::vector<std::string> node_times;
  // The columns to read from the node tables.
  std::vector<Named<std::vector<std::string>>> node_id;
  std::vector<Named<std::vector<std::string>>> feature_columns;
  std::vector<Named<std::vector<std::string>>> label;
  std::vector<Named<std::vector<std::string>>> node_time;
};

// Of a load's arguments, it has those about reading files.
struct UpdateCommand : LoadCommand {
  std::vector<Named<std::string>> added;  // Paths by relation.
  std::vector<Named<std::string>> removed;
  // Each of these may start with TYPE=.
  std::vector<std::string> added_nodes;
  std::vector<std::string> erased_nodes;
  // [TYPE:]NAME, and a path.
  std::vector<Named<std::string>> attrs;
  std::vector<Named<std::string>> splits;
  std::vector<std::string> dropped;
};

struct SeedTimes {
  Times values;
  bool are_dates = false;
};

// Nodes are lists of the file's own ids, each of which may start with TYPE:.
struct SampleCommand {
  std::string name;
  std::vector<std::string> nodes;
  std::vector<Named<std::vector<std::int64_t>>> fanouts;
  SampleOptions options;
  std::optional<SeedTimes> seed_times;
  std::vector<std::string> sources;  // The links' sources.
  std::vector<std::string> targets;
  LinkOptions links;
  WalkOptions walk;
};

struct TopCommand {
  std::chrono::milliseconds interval{1000};
  bool once = false;
};

Report load_graph(const ConnectOptions& connect, LoadCommand command);
Report update_graph(const Client& client, UpdateCommand command);
Report export_to(const Client& client, const std::string& name, const std::string& folder);
Report sample(const Client& client, SampleCommand command);
Report links(const Client& client, SampleCommand command);
Report subgraph(const Client& client, const SampleCommand& command);
Report walk(const Client& client, SampleCommand command);
Report list(const Client& client);
Report info(const Client& client, const std::string& name);
Report drop(const Client& client, const std::string& name);
Report status(const Client& client);
Report top(const Client& client, TopCommand command);
Report doctor(const ConnectOptions& connect);
Report nodes(const Client& client, const std::string& name, const std::string& type,
             std::optional<int> rank);
Report owner(const Client& client, const SampleCommand& command);
Report cluster_init(const std::vector<protocol::Address>& hosts, const std::string& transport,
                    const std::string& folder);

// Says which transport the cluster uses, and why.
std::string transport_text(const ClusterStatus& cluster);

}  // namespace hopd::hopctl
