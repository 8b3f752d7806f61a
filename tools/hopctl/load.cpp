#include <fmt/format.h>

#include <iostream>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/text.h"
#include "tools/hopctl/commands.h"
#include "tools/hopctl/terminal.h"

namespace hopd::hopctl {
namespace {

import::EdgeFile read_file(const Client& client, LoadCommand& command) {
  ProgressBar bar("reading");
  command.read.progress = [&](double share) {
    // A long read should not outlast the daemon that it is for.
    if (bar.show(share)) client.status();
  };
  return import::read_edge_file(command.path == "-" ? "/dev/stdin" : command.path, command.read);
}

GraphInfo send_graph(const Client& client, LoadCommand& command, const import::EdgeFile& file) {
  ProgressBar bar("building");
  command.load.progress = [&](double share) { bar.show(share); };
  return client.load(command.name, file.view(), command.load).info();
}

}  // namespace

Report load(const Client& client, LoadCommand command) {
  protocol::check_graph_name(command.name);
  import::EdgeFile file = read_file(client, command);
  if (command.reverse) {
    std::swap(file.sources, file.targets);
    file.notes.emplace_back("every edge turned round");
  }
  for (const std::string& note : file.notes) std::cerr << "note: " << note << '\n';

  const GraphInfo loaded = send_graph(client, command, file);
  for (const Placement& placement : loaded.placements) {
    if (placement.pinned_bytes == 0) continue;
    std::cerr << fmt::format(
        "note: {} has no room on {}, and is read from pinned host memory. If an older version held "
        "the room, drop the graph and load it again\n",
        protocol::byte_size(placement.pinned_bytes), placement.device);
  }
  return {[loaded] { return to_json(loaded); },
          [loaded] {
            return fmt::format("loaded {}: {} nodes, {} edges, {}\n", loaded.name,
                               with_commas(loaded.num_nodes), with_commas(loaded.num_edges),
                               protocol::byte_size(loaded.host_bytes));
          }};
}

}  // namespace hopd::hopctl
