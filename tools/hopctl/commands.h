#pragma once

#include <hopd/client.h>
#include <nlohmann/json.hpp>

#include <string>

#include "libclient/import/edge_file.h"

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

Json to_json(const GraphInfo& info);

}  // namespace hopd::hopctl
