#include "daemon/cluster/commit/manifest_applier.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "daemon/disk/files.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/text.h"
#include "shm/host_memory.h"

namespace hopd::daemon {
namespace {

// Runs `step`. If it throws, logs the error and returns false, so that later steps still run.
template <class Step>
bool logging_failure(const char* doing, Step step) {
  try {
    step();
    return true;
  } catch (const std::exception& error) {
    spdlog::error("could not {}: {}", doing, protocol::printable(error.what()));
    return false;
  }
}

// Whether the other ranks hold all that any one rank has of the graph.
bool can_refill(const peers::ListingT& listing, Rank ranks) {
  return listing.holders > 1 && listing.holders <= ranks;
}

}  // namespace

ManifestApplier::ManifestApplier(const ClusterConfig& config,
                                 const std::filesystem::path& state_dir, Catalog& catalog,
                                 Updater& updater, shm::Budget& budget, Environment& environment,
                                 Membership& membership, PartRegistry& parts)
    : config_(config),
      catalog_(catalog),
      updater_(updater),
      budget_(budget),
      environment_(environment),
      membership_(membership),
      parts_(parts),
      state_dir_(state_dir),
      files_(state_dir),
      manifest_(files_.applied().value_or(peers::ManifestT{})),
      heard_from_(only(config.rank)) {
  const std::optional<peers::ManifestT> next = files_.next();
  apply(next.value_or(manifest_));
  if (next) files_.mark_applied();
  for (const GraphPtr& graph : catalog_.list()) {
    if (manifest_.serial == 0 || listing_of(manifest_, graph->name()) != nullptr) continue;
    spdlog::warn("graph '{}' was loaded outside the cluster, and only this rank has it",
                 graph->name());
  }
  post([] {});
}

// After each task, rank 0 commits a manifest without the loads that have been abandoned.
void ManifestApplier::post(Task task) {
  post_to_thread_([this, task = std::move(task)] {
    logging_failure("keep the cluster's graphs", [&] {
      task();
      if (!may_decide()) return;
      if (std::optional<peers::ManifestT> next = coordinator_.tidied(manifest_)) {
        decide(std::move(*next));
      }
    });
  });
}

void ManifestApplier::on_connected(Rank rank) {
  post([this, rank] {
    parts_.report_to(rank);
    environment_.send(rank, message_of(manifest_));
  });
}

// A load needs every rank, so all are given up. Staged graphs stay until rank 0 decides on them.
void ManifestApplier::on_lost() {
  post([this] {
    receivers_.clear();
    updates_.abandon_all();
    coordinator_.abandon_all();
    send_to_peers(manifest_);  // Rank 0 may have died after telling only some ranks.
  });
}

void ManifestApplier::on_tick() {
  if (!parts_.keeps_any() || review_queued_.exchange(true)) return;
  post([this] {
    review_queued_ = false;
    parts_.review(manifest_.serial);
  });
}

void ManifestApplier::receive(std::uint64_t ticket, GraphArrays arrays) {
  post([this, ticket, shared = std::make_shared<GraphArrays>(std::move(arrays))] {
    if (!is_over(ticket)) receivers_.emplace(ticket, std::move(*shared));
  });
}

void ManifestApplier::on_message(Rank rank, PeerMessage message) {
  post([this, rank, shared = std::make_shared<PeerMessage>(std::move(message))] {
    answer_call(environment_, rank, *shared, [&] { return answer(rank, *shared); });
  });
}

peers::ReplyT ManifestApplier::answer(Rank rank, PeerMessage& message) {
  peers::BodyUnion& body = message.body;
  peers::ReplyT reply;
  switch (body.type) {
    case peers::Body::Manifest:
      on_manifest(rank, std::move(*body.AsManifest()));
      return reply;
    case peers::Body::Probe:
      return probe(*body.AsProbe());
    case peers::Body::Reserve:
      if (is_over(body.AsReserve()->ticket)) return reply;
      receivers_.emplace(body.AsReserve()->ticket,
                         GraphArrays(decode_manifest(message.bytes()), budget_));
      return reply;
    case peers::Body::Write:
      receiver(body.AsWrite()->ticket)
          .write(body.AsWrite()->array, body.AsWrite()->offset, message.bytes());
      return reply;
    case peers::Body::Place:
      receiver(body.AsPlace()->ticket).place(body.AsPlace()->relation, message.bytes());
      return reply;
    case peers::Body::PlaceRows:
      receiver(body.AsPlaceRows()->ticket).place_rows(body.AsPlaceRows()->array, message.bytes());
      return reply;
    case peers::Body::Stage:
      return stage(*body.AsStage());
    case peers::Body::DropOwn:
      if (const peers::ListingT* const listed = listing_of(manifest_, body.AsDropOwn()->name)) {
        reply.version = listed->version;
      } else {
        catalog_.drop(body.AsDropOwn()->name);
      }
      return reply;
    case peers::Body::StageUpdate:
      return stage(*body.AsStageUpdate());
    case peers::Body::BeginUpdate:
    case peers::Body::UpdateBytes:
    case peers::Body::CheckUpdate:
    case peers::Body::TryUpdate:
    case peers::Body::SupplyFacts:
    case peers::Body::MoreFacts:
      return updates_.answer(message);
    case peers::Body::EndUpdate:
      coordinator_.abandon_update(body.AsEndUpdate()->transfer);
      return updates_.answer(message);
    default:
      return answer_as_rank_zero(message);
  }
}

peers::ReplyT ManifestApplier::answer_as_rank_zero(PeerMessage& message) {
  const peers::BodyUnion& body = message.body;
  switch (config_.rank == 0 ? body.type : peers::Body::NONE) {
    case peers::Body::Open: {
      std::optional<peers::ManifestT> next = coordinator_.open(manifest_, *body.AsOpen());
      return next ? decide(std::move(*next)) : peers::ReplyT{};
    }
    case peers::Body::KeepAlive:
      coordinator_.keep_alive(body.AsKeepAlive()->ticket, false);
      return {};
    case peers::Body::Abandon:
      coordinator_.abandon(body.AsAbandon()->ticket);
      return {};
    case peers::Body::Commit:
      return decide(coordinator_.commit(manifest_, *body.AsCommit()));
    case peers::Body::Drop:
      return decide(CommitCoordinator::drop(manifest_, body.AsDrop()->name));
    default:
      throw Error(ErrorCode::bad_message, "this rank takes no such call.");
  }
}

peers::ReplyT ManifestApplier::probe(const peers::ProbeT& request) const {
  peers::ReplyT reply;
  const GraphPtr loaded = catalog_.find_loaded(
      request.name, {request.content_high, request.content_low}, request.layout, request.overwrite);
  // A graph that the manifest does not list was loaded outside the cluster, so other ranks lack it.
  const peers::ListingT* const listed = listing_of(manifest_, request.name);
  if (loaded) catalog_.keep_stored(request.name);
  if (loaded && listed != nullptr) {
    reply.version = loaded->version();
    reply.loaded_by = listed->loaded_by;
  }
  // Only this rank knows the owner of an unlisted graph, so it checks the user's rights itself.
  if (listed == nullptr && !loaded && request.user) {
    if (const auto refusal = catalog_.refusal_to_change(request.name, {*request.user}))
      throw Error(*refusal);
  }
  try {
    if (!reply.version) {
      require_writable({state_dir_, catalog_.store().path_of(request.name).parent_path()});
    }
  } catch (const std::system_error& error) {
    throw disk_failure("change its graphs", error);
  }
  reply.room = std::min(budget_.limit() - budget_.used(), shm::spare_host_memory());
  reply.serial = manifest_.serial;
  return reply;
}

// Rank 0 may have lost its disk. Any other rank may then have a later manifest than it knows of.
bool ManifestApplier::may_decide() const {
  return config_.rank == 0 && heard_from_ == first_ranks(config_.ranks());
}

bool ManifestApplier::is_over(std::uint64_t ticket) const {
  return ticket <= manifest_.serial && std::ranges::count(manifest_.pending, ticket) == 0;
}

PartReceiver& ManifestApplier::receiver(std::uint64_t ticket) {
  const auto found = receivers_.find(ticket);
  if (found != receivers_.end()) return found->second;
  throw Error(ErrorCode::peer_unavailable,
              "it gave the load up when a rank was lost. Nothing was changed; load again.");
}

peers::ReplyT ManifestApplier::stage(const peers::StageT& request) {
  protocol::check_graph_name(request.name);
  coordinator_.keep_alive(request.ticket, true);
  PartReceiver complete = std::move(receiver(request.ticket));
  receivers_.erase(request.ticket);
  const TimelinePtr staged =
      catalog_.stage(request.name, request.ticket, std::move(complete).finish());
  staged_[request.ticket] = staged;
  parts_.review(manifest_.serial);
  peers::ReplyT reply;
  reply.version = staged->head()->version();
  return reply;
}

peers::ReplyT ManifestApplier::stage(const peers::StageUpdateT& request) {
  if (is_over(request.ticket))
    throw Error(ErrorCode::peer_unavailable,
                "the update was given up, and changed nothing. Try again.");
  const Updater::Staged staged = updates_.stage(request);
  if (staged.folded) staged_[request.ticket] = staged.folded;
  parts_.review(manifest_.serial);
  peers::ReplyT reply;
  reply.version = staged.graph->version();
  return reply;
}

void ManifestApplier::on_manifest(Rank rank, peers::ManifestT manifest) {
  if (manifest.serial != 0 && manifest_.serial != 0 && manifest.lineage != manifest_.lineage) {
    membership_.on_manifest_refused(
        rank, "its state directory is from another cluster; give one of the two an empty one");
    return;
  }
  if (manifest.serial > manifest_.serial) {
    for (const auto& listing : manifest.graphs) protocol::check_graph_name(listing->name);
    const bool stored =
        logging_failure("store the cluster's manifest", [&] { files_.store_next(manifest); });
    apply(std::move(manifest));
    if (stored) logging_failure("store the cluster's manifest", [&] { files_.mark_applied(); });
    // Only rank 0 decides, so a manifest from another rank may not have reached them all.
    if (config_.rank == 0) send_to_peers(manifest_);
  }
  heard_from_ |= only(rank);
  membership_.on_manifest_applied(rank);
}

// Commits `manifest` by storing it, then sends it to the peers and applies it. Rank 0 only.
peers::ReplyT ManifestApplier::decide(peers::ManifestT manifest) {
  if (!may_decide()) {
    throw Error(ErrorCode::peer_unavailable,
                "it has restarted, and not yet met every rank. Nothing was changed; try again.");
  }
  try {
    files_.store_next(manifest);
  } catch (const std::system_error& error) {
    throw disk_failure("store the cluster's manifest", error);
  }
  send_to_peers(manifest);
  apply(std::move(manifest));
  logging_failure("store the cluster's manifest", [&] { files_.mark_applied(); });
  peers::ReplyT reply;
  reply.ticket = manifest_.serial;
  reply.manifest = std::make_unique<peers::ManifestT>(manifest_);
  return reply;
}

void ManifestApplier::send_to_peers(const peers::ManifestT& manifest) {
  for (const Rank rank : ranks_in(first_ranks(config_.ranks()) & ~only(config_.rank)))
    environment_.send(rank, message_of(manifest));
}

void ManifestApplier::apply(peers::ManifestT manifest) {
  const peers::ManifestT before = std::exchange(manifest_, std::move(manifest));
  for (const auto& listing : before.graphs) {
    if (listing_of(manifest_, listing->name) != nullptr || !catalog_.knows(listing->name)) continue;
    parts_.retire(catalog_.served(listing->name), manifest_.serial);
    logging_failure("drop a graph", [&] { catalog_.drop(listing->name); });
  }
  for (const auto& listing : manifest_.graphs) {
    logging_failure("serve a graph",
                    [&] { serve_listed(*listing, listing_of(before, listing->name)); });
  }
  for (const GraphPtr& graph : catalog_.list()) {
    if (listing_of(manifest_, graph->name()) == nullptr)
      logging_failure("serve a graph", [&] { conclude_update(graph->name()); });
  }
  std::erase_if(receivers_, [&](const auto& entry) { return is_over(entry.first); });
  std::erase_if(staged_, [&](const auto& entry) { return is_over(entry.first); });
  logging_failure("delete what a load left", [&] {
    catalog_.discard_staged([&](std::uint64_t ticket) { return is_over(ticket); });
  });
  note_lost_graphs();
  parts_.review(manifest_.serial);
}

void ManifestApplier::note_lost_graphs() {
  std::vector<peers::ListingT> lost;
  for (const auto& listing : manifest_.graphs) {
    if (!can_refill(*listing, config_.ranks()) || !catalog_.has_lost(listing->name)) continue;
    catalog_.await_refill(listing->name);
    lost.push_back(*listing);
  }
  const std::lock_guard lock(mutex_);
  to_refill_ = std::move(lost);
}

std::vector<peers::ListingT> ManifestApplier::graphs_to_refill() const {
  const std::lock_guard lock(mutex_);
  return to_refill_;
}

void ManifestApplier::restore(TimelinePtr refilled, Task done) {
  post([this, refilled = std::move(refilled), done = std::move(done)] {
    const GraphPtr graph = refilled->head();
    const peers::ListingT* const listed = listing_of(manifest_, graph->name());
    if (listed != nullptr && listed->version == graph->version() &&
        catalog_.has_lost(listed->name) &&
        logging_failure("store a refilled graph", [&] { catalog_.save(refilled); })) {
      spdlog::info("refilled graph '{}' from the other ranks", graph->name());
    }
    note_lost_graphs();
    done();
    parts_.review(manifest_.serial);
  });
}

// A graph that the manifest does not list is from another cluster, which may have committed it.
void ManifestApplier::conclude_update(const std::string& name) {
  const peers::ListingT* const listed = listing_of(manifest_, name);
  const GraphPtr before = catalog_.served(name);
  updater_.conclude(name, [&](std::uint64_t version, std::uint64_t ticket) {
    if (listed != nullptr ? listed->version == version : manifest_.serial != 0)
      return Updater::Verdict::commit;
    return is_over(ticket) ? Updater::Verdict::abort : Updater::Verdict::undecided;
  });
  const GraphPtr after = catalog_.served(name);
  if (before && after && before->version() != after->version())
    parts_.retire(before, manifest_.serial);
}

void ManifestApplier::serve_listed(const peers::ListingT& listing, const peers::ListingT* before) {
  const std::string& name = listing.name;
  const bool is_staged =
      std::filesystem::exists(catalog_.store().staged_path_of(name, listing.ticket));
  // If an outdated manifest made this rank withhold the graph, its file may be right after all.
  if (!is_staged && before != nullptr && before->version != listing.version &&
      !catalog_.served(name) && std::filesystem::exists(catalog_.store().path_of(name))) {
    catalog_.restore(name);
  }
  conclude_update(name);
  GraphPtr old = catalog_.served(name);
  if (old && old->version() == listing.version) return;
  if (is_staged) {
    if (!staged_[listing.ticket]) old.reset();  // Both versions might not fit in memory.
    catalog_.adopt(name, listing.ticket, staged_[listing.ticket]);
  } else if (old || !catalog_.knows(name)) {
    can_refill(listing, config_.ranks())
        ? catalog_.await_refill(name)
        : catalog_.withhold(name, "this rank has lost its share of it. Load the graph again.");
  }
  parts_.retire(std::move(old), manifest_.serial);
}

}  // namespace hopd::daemon
