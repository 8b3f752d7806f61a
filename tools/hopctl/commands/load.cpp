// hopctl load and export.
#include <fmt/format.h>

#include <iostream>

#include "libclient/import/arrays/export.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/text.h"
#include "tools/hopctl/commands/commands.h"
#include "tools/hopctl/commands/node_tables.h"
#include "tools/hopctl/commands/reading.h"
#include "tools/hopctl/commands/terminal.h"

namespace hopd::hopctl {
namespace {

// A dry run needs no daemon, but keeps to the limits of one that is running.
std::optional<Client> client_for(ConnectOptions connect, const LoadCommand& command) try {
  connect.reconnect_wait = std::chrono::milliseconds(0);  // A new daemon knows nothing of the load.
  return Client::connect(connect);
} catch (const Error&) {
  if (!command.dry_run) throw;
  return std::nullopt;
}

Report send_graph(const Client& client, LoadCommand& command, import::GraphFile& file) {
  GraphInfo loaded;
  import::Remarks remarks;
  for (const auto& [name, dtype] : command.store) command.load.store[name] = dtype;
  {
    ProgressBar bar("building");
    command.load.progress = [&](double share) { bar.show(share); };
    loaded =
        load::send(client, command.name, file, command.load, command.partition, remarks).info();
  }
  for (const std::string& each : remarks.notes) std::cerr << "note: " << with_flags(each) << '\n';
  for (const std::string& each : remarks.warnings)
    std::cerr << "warning: " << with_flags(each) << '\n';
  const int ranks = client.num_ranks();
  std::string spread = ranks == 1 ? "" : fmt::format(" on each of {} ranks", ranks);
  if (!loaded.parts.empty()) {
    spread = fmt::format(" on this rank of {}, partitioned by {}", ranks, loaded.partitioner);
  }
  return {[loaded] { return report::to_json(loaded); },
          [loaded, spread] {
            return fmt::format("loaded {}: {} nodes, {} edges, {}{}\n", loaded.name,
                               with_commas(loaded.num_nodes), with_commas(loaded.num_edges),
                               protocol::byte_size(loaded.host_bytes), spread);
          }};
}

}  // namespace

Report load_graph(const ConnectOptions& connect, LoadCommand command) {
  protocol::check_graph_name(command.name);
  load::check_partitioner(command.partition);
  const std::optional<Client> client = client_for(connect, command);
  if (client) command.read.limits = client->status().limits;
  import::GraphFile file;
  {
    ProgressBar bar("reading");
    command.read.progress = [&](double share) {
      // A long read should not outlast the daemon that it is for.
      if (bar.show(share) && client && !command.dry_run) client->status();
    };
    file = read_edges(command);
    if (command.reverse) file.reverse_edges();
    read_node_tables(command, file);
    file.complete(command.load);
    command.partition.training.seeds = read_training_seeds(command, file);
  }
  for (const std::string& note : notes_of(file)) std::cerr << "note: " << note << '\n';
  return client && !command.dry_run ? send_graph(*client, command, file)
                                    : describe_dry_run(command, file);
}

Report export_to(const Client& client, const std::string& name, const std::string& folder) {
  const std::vector<std::string> files = import::export_graph(client.graph(name), folder);
  return {[=] { return Json{{"folder", folder}, {"files", files}}; },
          [=] {
            return fmt::format("exported {} to {}, as {} files that metadata.yaml describes\n",
                               name, protocol::printable(folder), files.size());
          }};
}

}  // namespace hopd::hopctl
