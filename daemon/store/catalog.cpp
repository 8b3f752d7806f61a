#include "daemon/store/catalog.h"

#include <spdlog/spdlog.h>

#include <set>

#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

using protocol::quote;

// Says how a file differs from its stamp, or returns null if none does.
const char* change_in(const FileStamps& stamps) {
  for (const auto& [path, before] : stamps) {
    const std::optional<FileStamp> now = stamp_of(path);
    if (now != before) return now ? "its file has been changed" : "its file is missing";
  }
  return nullptr;
}

template <class Versions, class Key>
GraphPtr find_in(const Versions& versions, const Key& key, std::mutex& mutex) {
  const std::lock_guard lock(mutex);
  for (auto [each, end] = versions.equal_range(key); each != end; ++each) {
    if (GraphPtr graph = each->second.lock()) return graph;
  }
  return nullptr;
}

}  // namespace

void Catalog::log_served(const char* how, const Graph& graph) {
  const GraphManifest& manifest = graph.manifest();
  const GraphArrays& arrays = graph.base().arrays();
  std::uint64_t edges = 0;
  for (const RelationEntry& relation : manifest.relations) edges += relation.num_edges;
  spdlog::info("{} graph '{}': {} nodes, {} edges, {}", how, graph.name(),
               graph.host_views().view.num_nodes(), edges,
               protocol::byte_size(arrays.host_bytes()));
  if (arrays.on_disk().empty()) return;
  spdlog::warn("graph '{}' has no room for {} in memory, and reads it from disk", graph.name(),
               protocol::byte_size(manifest.host_bytes() - arrays.host_bytes()));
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
  if (before && before->graph)
    set(name, Entry{.graph = before->graph, .timeline = before->timeline});
  try {
    change();
  } catch (...) {
    set(name, before);
    throw;
  }
}

void Catalog::serve(const TimelinePtr& timeline) {
  const GraphPtr& graph = timeline->head();
  const std::string& name = graph->name();
  store_.expect_file(name);
  register_version(graph);
  if (const auto& staged = timeline->staged()) register_version(staged->graph);
  set(name, Entry{.graph = graph,
                  .stamps = std::make_shared<FileStamps>(store_.stamps_of(name, graph->manifest())),
                  .timeline = timeline,
                  .log = timeline->log()});
}

void Catalog::advance(const std::string& name) {
  std::optional<Entry> next = entry(name);
  if (!next || !next->timeline) return;
  next->graph = next->timeline->head();
  set(name, std::move(next));
}

std::shared_ptr<NameLocks> Catalog::locks_of(const std::string& name) {
  const std::lock_guard lock(mutex_);
  std::erase_if(locks_, [](const auto& each) { return each.second.expired(); });
  std::shared_ptr<NameLocks> locks = locks_[name].lock();
  if (!locks) locks_[name] = locks = std::make_shared<NameLocks>();
  return locks;
}

void Catalog::register_version(const GraphPtr& graph) {
  const std::lock_guard lock(mutex_);
  const auto has_expired = [](const auto& version) { return version.second.expired(); };
  if (versions_.size() >= 2 * versions_when_pruned_) {
    std::erase_if(versions_, has_expired);
    std::erase_if(parts_, has_expired);
    versions_when_pruned_ = versions_.size();
  }
  versions_.emplace(std::pair(graph->name(), graph->version()), graph);
  if (graph->is_part()) parts_.emplace(graph->version(), graph);
}

void Catalog::forget_version(const Graph& graph) {
  const std::lock_guard lock(mutex_);
  versions_.erase({graph.name(), graph.version()});
  parts_.erase(graph.version());
}

void Catalog::set(const std::string& name, std::optional<Entry> entry) {
  decltype(entries_)::node_type old;  // Destroyed after the lock is released.
  const std::lock_guard lock(mutex_);
  old = entries_.extract(name);
  if (entry) entries_.emplace(name, std::move(*entry));
}

std::vector<GraphPtr> Catalog::versions_of(const std::string& name) const {
  std::vector<GraphPtr> graphs;
  const std::lock_guard lock(mutex_);
  for (auto each = versions_.lower_bound({name, 0});
       each != versions_.end() && each->first.first == name; ++each) {
    if (GraphPtr graph = each->second.lock()) graphs.push_back(std::move(graph));
  }
  return graphs;
}

GraphPtr Catalog::find(std::string_view name, std::uint64_t version) const {
  return Graph::newest_build_of(find_in(versions_, std::pair(std::string(name), version), mutex_));
}

GraphPtr Catalog::get(std::string_view name) const {
  const std::optional<Entry> found = entry(name);
  if (!found) throw no_such_graph(name);
  if (found->graph) return found->graph;
  throw Error(found->awaits_refill ? ErrorCode::peer_unavailable : ErrorCode::graph_not_found,
              fmt::format("graph '{}' is not served: {}", name, found->why_not_served));
}

GraphPtr Catalog::get(std::string_view name, std::uint64_t version) const {
  if (GraphPtr graph = find(name, version)) return graph;
  if (entry(name).value_or(Entry{}).awaits_refill) get(name);  // It says so.
  throw Error(
      ErrorCode::graph_gone,
      fmt::format("this version of graph {} is gone: it was updated, dropped, overwritten or "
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
    const char* change = each.stamps ? change_in(*each.stamps) : nullptr;
    if (change == nullptr && each.stamps && each.graph->base().has_lost_rows())
      change = "its rows on disk are damaged";
    if (change == nullptr && each.log && each.log->is_deleted()) change = "its log is missing";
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
  return Graph::newest_build_of(find_in(parts_, version, mutex_));
}

std::vector<GraphPtr> Catalog::parts() const {
  std::vector<GraphPtr> parts;
  const std::lock_guard lock(mutex_);
  for (const auto& [version, each] : parts_) {
    if (GraphPtr graph = each.lock()) parts.push_back(std::move(graph));
  }
  return parts;
}

TimelinePtr Catalog::place(const std::string& name, GraphArrays arrays, const BaseGraph* earlier,
                           std::vector<std::uint64_t> recent_updates) {
  std::set<BasePtr> others;
  for (const GraphPtr& other : versions_of(name)) others.insert(other->shared_base());
  for (const BasePtr& other : others) arrays.share_with(other->arrays());
  const auto base = std::make_shared<const BaseGraph>(name, std::move(arrays), placer_, earlier);
  rebalancer_.watch(base);
  return std::make_shared<Timeline>(base, placer_.hardware(), std::move(recent_updates));
}

void Catalog::keep_stored(const std::string& name) try {
  const ExclusiveUse use(locks_of(name));
  const Entry found = entry(name).value_or(Entry{});
  if (!found.stamps) return;
  if (found.log && found.log->size() == 0 && found.log->is_deleted()) {
    found.timeline->set_log(nullptr);
  } else if (change_in(*found.stamps) == nullptr) {
    return;
  }
  save(found.timeline);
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
    if (manifest.holds(content) && laid_out) return found.graph;
    how = manifest.holds(content) ? "partitioned in another way" : "with other content";
    if (manifest.updates > 0 && manifest.content[0] == content[0])
      how = "and has been updated since it was loaded";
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
NewFiles Catalog::write_arrays(const BaseGraph& base) {
  const Entry held = entry(base.name()).value_or(Entry{});
  const bool trusts_files = held.stamps && !held.graph->base().has_lost_rows();
  return store_.write_arrays(base.name(), base.arrays(),
                             trusts_files ? *held.stamps : FileStamps());
}

void Catalog::install(const TimelinePtr& timeline, NewFiles files) {
  const std::string name = timeline->head()->name();
  const ExclusiveUse use(locks_of(name));
  change_file(name, [&] {
    Store::write_manifest(store_.path_of(name), timeline->head()->base().manifest(),
                          timeline->trail_of_base());
  });
  files.keep();
  serve(timeline);
}

void Catalog::save(const TimelinePtr& timeline) {
  const BasePtr base = timeline->head()->shared_base();
  const std::shared_ptr<NameLocks> locks = locks_of(base->name());
  const std::lock_guard lock(locks->files);
  install(timeline, write_arrays(*base));
  store_.sweep(base->name());
}

// The graph is placed first, so that one that no device has room for is never stored.
GraphPtr Catalog::commit(const std::string& name, GraphArrays arrays) try {
  const TimelinePtr timeline = place(name, std::move(arrays));
  GraphPtr graph = timeline->head();
  save(timeline);
  ++built_;
  log_served("loaded", *graph);
  return graph;
} catch (const std::system_error& error) {
  throw disk_failure(fmt::format("store graph '{}'", name), error);
}

GraphPtr Catalog::hold(const std::string& name, GraphArrays arrays) {
  GraphPtr graph = place(name, std::move(arrays))->head();
  register_version(graph);
  ++built_;
  log_served("holding temporary", *graph);
  return graph;
}

TimelinePtr Catalog::stage(const std::string& name, std::uint64_t ticket, GraphArrays arrays) {
  TimelinePtr timeline = place(name, std::move(arrays));
  stage(timeline, ticket);
  ++built_;
  return timeline;
}

void Catalog::stage(const TimelinePtr& timeline, std::uint64_t ticket) try {
  const BaseGraph& base = timeline->head()->base();
  const std::shared_ptr<NameLocks> locks = locks_of(base.name());
  const std::lock_guard lock(locks->files);
  NewFiles files = write_arrays(base);
  Store::write_manifest(store_.staged_path_of(base.name(), ticket), base.manifest(),
                        timeline->trail_of_base());
  files.keep();
  register_version(timeline->head());
} catch (const std::system_error& error) {
  throw disk_failure(fmt::format("store graph '{}'", timeline->head()->name()), error);
}

void Catalog::adopt(const std::string& name, std::uint64_t ticket, const TimelinePtr& staged) {
  const ExclusiveUse use(locks_of(name));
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
  if (staged->head()->manifest().updates == 0) log_served("loaded", *staged->head());
  serve(staged);
  store_.sweep(name);
}

void Catalog::discard_staged(const std::function<bool(std::uint64_t)>& is_over) {
  for (const std::string& name : store_.discard_staged(is_over)) {
    const ExclusiveUse use(locks_of(name));
    store_.sweep(name);
  }
}

void Catalog::withhold(const std::string& name, const std::string& why) {
  const ExclusiveUse use(locks_of(name));
  spdlog::error("not serving graph {}: {}", quote(name), why);
  set(name, Entry{nullptr, why, false});
}

void Catalog::await_refill(const std::string& name) {
  const ExclusiveUse use(locks_of(name));
  if (entry(name).value_or(Entry{}).awaits_refill) return;
  spdlog::warn("this rank has lost graph {}, and will refill it from the others", quote(name));
  set(name, Entry{.why_not_served =
                      "this rank has lost it, and is refilling it from any that has it. Ask "
                      "again; if the others have lost it too, load the graph again.",
                  .stored = false,
                  .awaits_refill = true});
}

void Catalog::drop(const std::string& name) {
  const ExclusiveUse use(locks_of(name));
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
