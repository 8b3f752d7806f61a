#include "daemon/catalog/catalog.h"

#include <hopd/error.h>
#include <spdlog/spdlog.h>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

using protocol::printable;
using protocol::quote;

Error no_such_graph(std::string_view name) {
  return {ErrorCode::graph_not_found,
          fmt::format("there is no graph {}. See 'hopctl list', or load it first.", quote(name))};
}

Error disk_failure(const char* doing, std::string_view name, const std::system_error& error) {
  return {ErrorCode::system,
          fmt::format("the daemon could not {} graph '{}': {}. Check the space and permissions of "
                      "its state directory.",
                      doing, name, printable(error.what()))};
}

void log_served(const char* how, const Graph& graph) {
  const shm::Directory& directory = graph.image().directory();
  spdlog::info("{} graph '{}': {} nodes, {} edges, {}", how, graph.name(),
               directory.node_types[0].num_nodes, directory.relations[0].num_edges,
               protocol::byte_size(graph.segment().bytes().size()));
}

}  // namespace

std::optional<Catalog::Entry> Catalog::entry(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(name);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

void Catalog::set(const std::string& name, std::optional<Entry> entry) {
  decltype(entries_)::node_type old;  // Freed after the lock is.
  const std::lock_guard lock(mutex_);
  old = entries_.extract(name);
  std::erase_if(versions_, [](const auto& version) { return version.second.expired(); });
  if (entry && entry->graph) versions_.emplace(name, entry->graph);
  if (entry) entries_.emplace(name, std::move(*entry));
}

GraphPtr Catalog::find(std::string_view name, std::uint64_t version) const {
  const std::lock_guard lock(mutex_);
  for (auto [each, end] = versions_.equal_range(name); each != end; ++each) {
    GraphPtr graph = each->second.lock();
    if (graph && graph->version() == version) return graph;
  }
  return nullptr;
}

GraphPtr Catalog::get(std::string_view name) const {
  const std::optional<Entry> found = entry(name);
  if (!found) throw no_such_graph(name);
  if (found->graph) return found->graph;
  throw Error(ErrorCode::graph_not_found,
              fmt::format("graph '{}' was not opened when the daemon started: {}", name,
                          found->why_not_served));
}

std::vector<GraphPtr> Catalog::list() const {
  const std::lock_guard lock(mutex_);
  std::vector<GraphPtr> graphs;
  for (const auto& [name, each] : entries_) {
    if (each.graph) graphs.push_back(each.graph);
  }
  return graphs;
}

GraphPtr Catalog::read_stored(const std::string& name) {
  protocol::check_graph_name(name);
  const std::uint64_t bytes = std::filesystem::file_size(store_.path_of(name));
  if (bytes == 0) throw shm::ImageError("it is empty");
  ImageMemory memory(hardware_.host_graphs, bytes);
  store_.read(name, memory.segment.bytes());
  shm::GraphImage(memory.segment.bytes()).verify();
  return std::make_shared<Graph>(name, std::move(memory), hardware_);
}

void Catalog::restore(const std::string& name) {
  std::string cause;
  bool stored = true;
  try {
    const GraphPtr graph = read_stored(name);
    set(name, Entry{graph});
    log_served("opened", *graph);
    return;
  } catch (const shm::NewerImageError& error) {
    cause = fmt::format("{}. Upgrade hopd.", error.what());
  } catch (const shm::ImageError& error) {
    cause = fmt::format("its file is damaged: {}. It is set aside as {}; load the graph again.",
                        error.what(), printable(store_.set_aside(name).native()));
    stored = false;
  } catch (const std::exception& error) {
    cause = printable(error.what());
  }
  spdlog::error("not serving stored graph {}: {}", quote(name), cause);
  set(name, Entry{nullptr, cause, stored});
}

GraphPtr Catalog::find_loaded(const LoadPlan& plan) const {
  const std::optional<Entry> found = entry(plan.name);
  if (found && found->graph && found->graph->image().directory().content == plan.content) {
    return found->graph;
  }
  if (!found || !found->stored || plan.overwrite) return nullptr;
  throw Error(ErrorCode::graph_exists,
              fmt::format("graph '{}' already exists, {}. Choose another name, or replace it with "
                          "--overwrite (the option `overwrite`).",
                          plan.name, found->graph ? "with other content" : "but is not served"));
}

GraphPtr Catalog::commit(Load load) {
  if (GraphPtr loaded = find_loaded(load.plan())) return loaded;
  const std::string name = load.plan().name;
  ImageMemory memory = std::move(load).finish();
  try {
    const Store::Staged staged(store_, name, memory.segment.bytes());
    const auto graph = std::make_shared<const Graph>(name, std::move(memory), hardware_);
    staged.commit();
    set(name, Entry{graph});
    ++built_;
    log_served("loaded", *graph);
    return graph;
  } catch (const std::system_error& error) {
    throw disk_failure("store", name, error);
  }
}

void Catalog::drop(const std::string& name) {
  if (!entry(name)) throw no_such_graph(name);
  try {
    store_.remove(name);
  } catch (const std::system_error& error) {
    throw disk_failure("delete", name, error);
  }
  set(name, std::nullopt);
  spdlog::info("dropped graph {}", quote(name));
}

}  // namespace hopd::daemon
