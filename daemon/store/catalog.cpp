#include "daemon/store/catalog.h"

#include <spdlog/spdlog.h>

#include "daemon/store/manifest_file.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

using protocol::printable;
using protocol::quote;

void log_served(const char* how, const Graph& graph) {
  const GraphManifest& manifest = graph.manifest();
  std::uint64_t edges = 0;
  for (const RelationEntry& relation : manifest.relations) edges += relation.num_edges;
  spdlog::info("{} graph '{}': {} nodes, {} edges, {}", how, graph.name(),
               graph.host_view().num_nodes(), edges, protocol::byte_size(manifest.host_bytes()));
}

// Says how a file differs from its stamp, or returns null if none does.
const char* change_in(const FileStamps& stamps) {
  for (const auto& [path, before] : stamps) {
    const std::optional<FileStamp> now = stamp_of(path);
    if (now != before) return now ? "its file has been changed" : "its file is missing";
  }
  return nullptr;
}

}  // namespace

Error no_such_graph(std::string_view name) {
  return {ErrorCode::graph_not_found,
          fmt::format("there is no graph {}. See 'hopctl list', or load it first.", quote(name))};
}

Error graph_exists(std::string_view name, const char* how) {
  return {ErrorCode::graph_exists, fmt::format("graph {} already exists, {}. Choose another name, "
                                               "or replace it with `overwrite`."_marked,
                                               quote(name), how)};
}

Error disk_failure(std::string_view to_do, const std::system_error& error) {
  return {ErrorCode::system,
          fmt::format("the daemon could not {}: {}. Check the space and permissions of its state "
                      "directory.",
                      to_do, printable(error.what()))};
}

Error not_owner_error(std::string_view name, std::optional<std::uint32_t> loaded_by) {
  const std::string whose = loaded_by ? fmt::format("was loaded by user {}", *loaded_by)
                                      : "is not served, so its loader is not known";
  return {ErrorCode::permission_denied,
          fmt::format("graph {} {}. Only its loader or an administrator may drop or overwrite "
                      "it: ask one of them, or choose another name.",
                      quote(name), whose)};
}

std::optional<Catalog::Entry> Catalog::entry(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(name);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

std::map<std::string, Catalog::Entry, std::less<>> Catalog::entries() const {
  const std::lock_guard lock(mutex_);
  return entries_;
}

// Runs `change` while `unstored` ignores the name. On success the caller must set the entry anew.
template <class Change>
void Catalog::change_file(const std::string& name, Change change) {
  const std::optional<Entry> before = entry(name);
  if (before && before->graph) set(name, Entry{before->graph});
  try {
    change();
  } catch (...) {
    set(name, before);
    throw;
  }
}

void Catalog::serve(const std::string& name, GraphPtr graph) {
  store_.expect_file(name);
  auto stamps = std::make_shared<FileStamps>(store_.stamps_of(name, graph->manifest()));
  set(name, Entry{.graph = std::move(graph), .stamps = std::move(stamps)});
  store_.sweep(name);
}

void Catalog::set(const std::string& name, std::optional<Entry> entry) {
  decltype(entries_)::node_type old;  // Destroyed after the lock is released.
  const std::lock_guard lock(mutex_);
  old = entries_.extract(name);
  if (entry) entries_.emplace(name, std::move(*entry));
}

std::vector<GraphPtr> Catalog::versions_of(std::string_view name) const {
  std::vector<GraphPtr> graphs;
  const std::lock_guard lock(mutex_);
  for (auto [each, end] = versions_.equal_range(name); each != end; ++each) {
    if (GraphPtr graph = each->second.graph.lock()) graphs.push_back(std::move(graph));
  }
  return graphs;
}

GraphPtr Catalog::find(std::string_view name, std::uint64_t version) const {
  const std::lock_guard lock(mutex_);
  for (auto [each, end] = versions_.equal_range(name); each != end; ++each) {
    if (each->second.version != version) continue;
    if (GraphPtr graph = each->second.graph.lock()) return graph;
  }
  return nullptr;
}

GraphPtr Catalog::get(std::string_view name) const {
  const std::optional<Entry> found = entry(name);
  if (!found) throw no_such_graph(name);
  if (found->graph) return found->graph;
  throw Error(ErrorCode::graph_not_found,
              fmt::format("graph '{}' is not served: {}", name, found->why_not_served));
}

GraphPtr Catalog::get(std::string_view name, std::uint64_t version) const {
  if (GraphPtr graph = find(name, version)) return graph;
  throw Error(ErrorCode::graph_gone,
              fmt::format("this version of graph {} is gone: it was dropped, overwritten or "
                          "temporary, and the connections that held it have ended. Open or load "
                          "the graph again.",
                          quote(name)));
}

std::vector<GraphPtr> Catalog::list() const {
  const std::lock_guard lock(mutex_);
  std::vector<GraphPtr> graphs;
  for (const auto& [name, each] : entries_) {
    if (each.graph) graphs.push_back(each.graph);
  }
  return graphs;
}

std::map<std::string, std::string> Catalog::unserved() const {
  std::map<std::string, std::string> reasons;
  for (const auto& [name, each] : entries()) {
    std::error_code unreadable;
    if (!each.graph && (each.aside.empty() || std::filesystem::exists(each.aside, unreadable)))
      reasons.emplace(name, each.why_not_served);
  }
  return reasons;
}

std::map<std::string, std::string> Catalog::unstored() const {
  std::map<std::string, std::string> reasons;
  for (const auto& [name, each] : entries()) {
    const char* const change = each.stamps ? change_in(*each.stamps) : nullptr;
    // The catalog itself may have changed the files since they were listed.
    if (change != nullptr && entry(name).value_or(Entry{}).stamps == each.stamps)
      reasons.emplace(name, change);
  }
  return reasons;
}

GraphPtr Catalog::served(std::string_view name) const {
  return entry(name).value_or(Entry{}).graph;
}

GraphPtr Catalog::find_part(std::uint64_t version) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, each] : versions_) {
    if (each.is_part && each.version == version) {
      if (GraphPtr graph = each.graph.lock()) return graph;
    }
  }
  return nullptr;
}

std::vector<GraphPtr> Catalog::parts() const {
  std::vector<GraphPtr> parts;
  const std::lock_guard lock(mutex_);
  for (const auto& [name, each] : versions_) {
    if (GraphPtr graph = each.is_part ? each.graph.lock() : nullptr) {
      parts.push_back(std::move(graph));
    }
  }
  return parts;
}

GraphPtr Catalog::place(const std::string& name, GraphArrays arrays) {
  for (const GraphPtr& other : versions_of(name)) arrays.share_with(other->arrays());
  const auto graph = std::make_shared<const Graph>(name, std::move(arrays), placer_);
  const std::lock_guard lock(mutex_);
  std::erase_if(versions_, [](const auto& version) { return version.second.graph.expired(); });
  versions_.emplace(name, Version{graph, graph->version(), graph->is_part()});
  return graph;
}

void Catalog::open_stored(const std::string& name) {
  protocol::check_graph_name(name);
  Store::Stored stored = store_.read(name, placer_.hardware().host_graphs);
  const std::optional<PartEntry>& part = stored.arrays.manifest().part;
  if (part && (part->rank != cluster_.rank || part->ranks != cluster_.ranks())) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("what is stored is the part of rank {} of {}. Start the daemon as that "
                            "rank, or load the graph again with `overwrite`."_marked,
                            part->rank, part->ranks));
  }
  const GraphPtr graph = place(name, std::move(stored.arrays));
  serve(name, graph);
  log_served("opened", *graph);
  if (stored.format == kStoredFormat) return;
  // The old file stays whole until the new manifest is renamed over it.
  try {
    store_again(*graph);
    spdlog::info("migrated graph '{}' from format {} to {}", name, stored.format, kStoredFormat);
  } catch (const std::exception& error) {
    spdlog::warn("graph '{}' is served, but stays in format {} until the next start: {}", name,
                 stored.format, printable(error.what()));
  }
}

void Catalog::restore(const std::string& name) {
  std::string cause;
  try {
    return open_stored(name);
  } catch (const NewerFormat& error) {
    cause = fmt::format("{}. Upgrade hopd.", error.cause());
  } catch (const DamagedGraph& error) {
    try {
      return report_damaged(name, std::string(": ") + error.cause(), store_.set_aside(name));
    } catch (const std::system_error& failure) {
      cause = fmt::format("its file is damaged: {}. It could not be set aside: {}", error.cause(),
                          printable(failure.what()));
    }
  } catch (const std::exception& error) {
    cause = printable(error.what());
  }
  spdlog::error("not serving stored graph {}: {}", quote(name), cause);
  set(name, Entry{nullptr, cause});
}

void Catalog::report_damaged(const std::string& name, const std::string& how,
                             const std::filesystem::path& aside) {
  const std::string cause =
      fmt::format("its file is damaged{}. It is set aside as {}; load the graph again.", how,
                  printable(aside.native()));
  spdlog::error("not serving stored graph {}: {}", quote(name), cause);
  set(name, Entry{.why_not_served = cause, .stored = false, .aside = aside});
}

void Catalog::report_lost() {
  for (const auto& [name, aside] : store_.files_set_aside()) {
    if (!knows(name)) report_damaged(name, "", aside);
  }
  for (const std::string& name : store_.names_expected()) {
    if (knows(name) || stamp_of(store_.path_of(name))) continue;
    spdlog::error("not serving stored graph {}: its file is missing", quote(name));
    set(name,
        Entry{.why_not_served = "its file is missing; load the graph again.", .stored = false});
  }
}

void Catalog::store_again(const Graph& graph) {
  write(graph, store_.path_of(graph.name()));
  serve(graph.name(), served(graph.name()));
}

void Catalog::keep_stored(const std::string& name) try {
  const Entry found = entry(name).value_or(Entry{});
  if (!found.stamps || change_in(*found.stamps) == nullptr) return;
  store_again(*found.graph);
  spdlog::warn("stored graph {} again: its file was missing or changed", quote(name));
} catch (const std::system_error& error) {
  throw disk_failure(fmt::format("store graph '{}' again", name), error);
}

GraphPtr Catalog::find_loaded(const std::string& name, protocol::Content content,
                              std::optional<std::uint64_t> layout, bool overwrite) const {
  const Entry found = entry(name).value_or(Entry{.stored = false});
  const char* how = "but is not served";
  if (found.graph) {
    const GraphManifest& manifest = found.graph->manifest();
    const bool laid_out = !layout || (manifest.part && manifest.part->layout == *layout);
    if (manifest.content == content && laid_out) return found.graph;
    how = manifest.content == content ? "partitioned in another way" : "with other content";
  }
  if (!found.stored || overwrite) return nullptr;
  throw graph_exists(name, how);
}

std::optional<Error> Catalog::refusal_to_change(std::string_view name, User user) const {
  if (user.is_administrator || !knows(name)) return std::nullopt;
  const GraphPtr graph = served(name);
  if (!graph) return not_owner_error(name, std::nullopt);
  const std::uint32_t loaded_by = graph->manifest().loaded_by;
  return user.uid == loaded_by ? std::nullopt : std::optional(not_owner_error(name, loaded_by));
}

// Array files that the served version has are not written again.
void Catalog::write(const Graph& graph, const std::filesystem::path& path) {
  const std::string& name = graph.name();
  const auto stamps = entry(name).value_or(Entry{}).stamps;
  const auto write_files = [&] {
    store_.write(name, graph.arrays(), path, stamps ? *stamps : FileStamps());
  };
  path == store_.path_of(name) ? change_file(name, write_files) : write_files();
}

// Places the graph first, so that a graph that no device has room for is never stored.
GraphPtr Catalog::store_and_place(const std::string& name, GraphArrays arrays,
                                  const std::filesystem::path& path) try {
  GraphPtr graph = place(name, std::move(arrays));
  write(*graph, path);
  ++built_;
  return graph;
} catch (const std::system_error& error) {
  throw disk_failure(fmt::format("store graph '{}'", name), error);
}

GraphPtr Catalog::commit(const std::string& name, GraphArrays arrays) {
  GraphPtr graph = store_and_place(name, std::move(arrays), store_.path_of(name));
  serve(name, graph);
  log_served("loaded", *graph);
  return graph;
}

GraphPtr Catalog::hold(const std::string& name, GraphArrays arrays) {
  GraphPtr graph = place(name, std::move(arrays));
  ++built_;
  log_served("holding temporary", *graph);
  return graph;
}

GraphPtr Catalog::stage(const std::string& name, std::uint64_t ticket, GraphArrays arrays) {
  return store_and_place(name, std::move(arrays), store_.staged_path_of(name, ticket));
}

void Catalog::adopt(const std::string& name, std::uint64_t ticket, GraphPtr staged) {
  try {
    change_file(name,
                [&] { rename_durably(store_.staged_path_of(name, ticket), store_.path_of(name)); });
  } catch (const std::system_error& error) {
    return withhold(name, disk_failure("rename its file", error).what());
  }
  if (!staged) {
    set(name, Entry{nullptr, "its new version is being opened. Ask again."});
    return restore(name);
  }
  log_served("loaded", *staged);
  serve(name, std::move(staged));
}

void Catalog::withhold(const std::string& name, const std::string& why) {
  spdlog::error("not serving graph {}: {}", quote(name), why);
  set(name, Entry{nullptr, why, false});
}

void Catalog::drop(const std::string& name) {
  if (!entry(name)) throw no_such_graph(name);
  try {
    change_file(name, [&] { store_.remove(name); });
  } catch (const std::system_error& error) {
    throw disk_failure(fmt::format("delete graph '{}'", name), error);
  }
  set(name, std::nullopt);
  spdlog::info("dropped graph {}", quote(name));
}

}  // namespace hopd::daemon
