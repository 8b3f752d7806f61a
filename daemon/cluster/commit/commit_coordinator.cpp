#include "daemon/cluster/commit/commit_coordinator.h"

#include <algorithm>
#include <random>

#include "daemon/cluster/commit/manifest.h"
#include "daemon/load/load_target.h"

namespace hopd::daemon {
namespace {

peers::ManifestT successor_of(const peers::ManifestT& now) {
  peers::ManifestT next = now;
  if (next.serial++ == 0) {
    std::random_device entropy;
    next.lineage = std::uniform_int_distribution<std::uint64_t>(1)(entropy);
  }
  return next;
}

void unlist(peers::ManifestT& manifest, const std::string& name) {
  std::erase_if(manifest.graphs, [&](const auto& each) { return each->name == name; });
}

}  // namespace

std::optional<peers::ManifestT> CommitCoordinator::open(const peers::ManifestT& now,
                                                        const peers::OpenT& request) {
  const peers::ListingT* const listed = listing_of(now, request.name);
  const bool under_way = std::ranges::any_of(loads_, [&](const auto& entry) {
    const OpenLoad& other = entry.second;
    return other.name == request.name && other.is_update == request.is_update &&
           (request.is_update || other.content == request.content) &&
           environment_.now() < other.stalls_at;
  });
  if (under_way || (listed != nullptr && listed->serial > request.probed_at)) return std::nullopt;
  peers::ManifestT next = successor_of(now);
  next.pending.push_back(next.serial);
  // An update has all arrived by now, so no client can stall it.
  loads_[next.serial] = {
      request.name, request.content,
      request.is_update ? Clock::time_point::max() : environment_.now() + kLoadStallsAfter,
      request.is_update};
  return next;
}

peers::ManifestT CommitCoordinator::commit(const peers::ManifestT& now,
                                           const peers::CommitT& request) {
  const auto load = loads_.extract(request.ticket);
  if (!load) {
    throw Error(
        ErrorCode::peer_unavailable,
        "the change was given up when a rank was lost, and nothing has changed. Try again.");
  }
  const std::string& name = load.mapped().name;
  const peers::ListingT* const listed = listing_of(now, name);
  if (load.mapped().is_update && (listed == nullptr || listed->serial > request.ticket))
    throw Error(ErrorCode::graph_gone,
                "the graph was loaded or dropped meanwhile. Send the update again.");
  if (listed != nullptr && listed->version != request.version) {
    if (request.user && *request.user != listed->loaded_by)
      throw not_owner_error(name, listed->loaded_by);
    if (!request.overwrite && request.repairs != listed->version)
      throw graph_exists(name, "with other content");
  }
  const bool is_update = load.mapped().is_update && listed != nullptr;
  peers::ManifestT next = successor_of(now);
  std::erase(next.pending, request.ticket);
  unlist(next, name);
  // Ranks that already hold this version keep their files, which record the earlier owner.
  const bool stays = listed != nullptr && listed->version == request.version;
  next.graphs.push_back(std::make_unique<peers::ListingT>(
      peers::ListingT{.name = name,
                      .version = request.version,
                      .ticket = request.ticket,
                      .serial = next.serial,
                      .loaded_by = stays ? listed->loaded_by : request.loaded_by,
                      .holders = is_update ? listed->holders : request.holders}));
  return next;
}

peers::ManifestT CommitCoordinator::drop(const peers::ManifestT& now, const std::string& name) {
  if (listing_of(now, name) == nullptr) throw no_such_graph(name);
  peers::ManifestT next = successor_of(now);
  unlist(next, name);
  return next;
}

void CommitCoordinator::keep_alive(std::uint64_t ticket, bool staging) {
  const auto load = loads_.find(ticket);
  if (load == loads_.end()) return;
  load->second.stalls_at =
      staging ? Clock::time_point::max() : environment_.now() + kLoadStallsAfter;
}

void CommitCoordinator::abandon_update(std::uint64_t transfer) {
  std::erase_if(loads_, [&](const auto& entry) {
    return entry.second.is_update && entry.second.content == transfer;
  });
}

std::optional<peers::ManifestT> CommitCoordinator::tidied(const peers::ManifestT& now) const {
  const auto is_over = [&](std::uint64_t ticket) { return !loads_.contains(ticket); };
  if (std::ranges::none_of(now.pending, is_over)) return std::nullopt;
  peers::ManifestT next = successor_of(now);
  std::erase_if(next.pending, is_over);
  return next;
}

}  // namespace hopd::daemon
