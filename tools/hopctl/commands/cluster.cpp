// hopctl cluster init, nodes and owner.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "libclient/protocol/cluster/cluster_files.h"
#include "libclient/protocol/text.h"
#include "shm/descriptor.h"
#include "tools/hopctl/commands/commands.h"
#include "tools/hopctl/commands/own_ids.h"
#include "tools/hopctl/commands/terminal.h"

namespace hopd::hopctl {
namespace {

namespace fs = std::filesystem;

// Never overwrites a file, since that could lose the key of a running rank.
void write_secret(const fs::path& path, const std::string& text) {
  const shm::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file && write(file.get(), text.data(), text.size()) == std::ssize(text)) return;
  const int cause = errno != 0 ? errno : ENOSPC;
  if (file) unlink(path.c_str());
  throw Error(
      ErrorCode::system,
      fmt::format("cannot write {}: {}. {}", protocol::quote(path.native()), std::strerror(cause),
                  cause == EEXIST ? "Delete the old files, or give another --out."
                                  : "Give a folder that you can write to with --out."));
}

}  // namespace

Report cluster_init(const std::vector<protocol::Address>& hosts, const std::string& transport,
                    const std::string& folder) {
  const std::vector<std::string> settings = protocol::cluster_settings(hosts, transport);
  std::error_code reported_below;
  fs::create_directories(folder, reported_below);
  std::vector<std::string> paths;
  try {
    for (const std::string& each : settings) {
      const fs::path path = fs::path(folder) / fmt::format("rank-{}.toml", paths.size());
      errno = 0;
      write_secret(path, each);
      paths.push_back(path);
    }
  } catch (const Error&) {
    for (const std::string& path : paths) unlink(path.c_str());
    throw;
  }
  return {[=] { return Json{{"files", paths}}; },
          [=] {
            Table table("rll");
            table.add({"RANK", "HOST", "FILE"});
            for (std::size_t rank = 0; rank < paths.size(); ++rank) {
              table.add({std::to_string(rank), hosts[rank].text(), paths[rank]});
            }
            return table.text() + "\nOn each host, in any order: hopd --config FILE\n";
          }};
}

Report nodes(const Client& client, const std::string& name, const std::string& type,
             std::optional<int> rank) {
  const Graph graph = client.graph(name);
  const std::vector<std::int64_t> owned =
      graph.partition_book(type).nodes_on(rank.value_or(client.rank()));
  return {[=] { return ids_json(graph, owned, type); },
          [=] {
            std::string text;
            for (const std::string& id : graph.to_ids(owned, type)) {
              text += protocol::printable(id) + '\n';
            }
            return text;
          }};
}

Report owner(const Client& client, const SampleCommand& command) {
  const Graph graph = client.graph(command.name);
  const NodeList given = nodes_in(graph, command.nodes.at(0));
  const PartitionBook book = graph.partition_book(given.type);
  std::vector<int> owners;
  owners.reserve(given.numbers.size());
  for (const std::int64_t node : given.numbers) owners.push_back(book.owner(node));
  return {[=] { return Json(owners); },
          [=] {
            Table table("lr");
            table.add({"NODE", "RANK"});
            for (std::size_t i = 0; i < owners.size(); ++i) {
              table.add({given.ids[i], std::to_string(owners[i])});
            }
            return table.text();
          }};
}

}  // namespace hopd::hopctl
