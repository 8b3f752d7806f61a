#include "daemon/cluster/commit/manifest_applier.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "daemon/common/current_error.h"
#include "daemon/store/files.h"
#include "daemon/store/rights.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/text.h"
#include "shm/host_memory.h"

namespace hopd::daemon {
namespace {

// For a step whose failure must not keep this rank from the steps after it.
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

}  // namespace

Keeper::Keeper(const ClusterConfig& config, const std::filesystem::path& state_dir,
               Catalog& catalog, shm::Budget& budget, Links& links, Membership& membership,
               Holdings& holdings)
    : config_(config),
      catalog_(catalog),
      budget_(budget),
      links_(links),
      membership_(membership),
      holdings_(holdings),
      state_dir_(state_dir),
      files_(state_dir),
      manifest_(files_.obeyed().value_or(peers::ManifestT{})) {
  std::optional<peers::ManifestT> next = files_.next();
  obey(next ? std::move(*next) : copy_of(manifest_));
  if (next) files_.mark_obeyed();
  for (const GraphPtr& graph : catalog_.list()) {
    if (manifest_.serial == 0 || listing_of(manifest_, graph->name()) != nullptr) continue;
    spdlog::warn("graph '{}' was loaded outside the cluster, and only this rank has it",
                 graph->name());
  }
  post([] {});
}

// After each task, rank 0 closes the loads that it ended.
void Keeper::post(Task task) {
  thread_.post([this, task = std::move(task)] {
    logging_failure("keep the cluster's graphs", [&] {
      task();
      if (config_.rank != 0) return;
      if (std::optional<peers::ManifestT> next = ledger_.tidied(manifest_)) {
        decide(std::move(*next));
      }
    });
  });
}

void Keeper::on_linked(Rank rank) {
  post([this, rank] {
    holdings_.on_linked(rank);
    links_.send(rank, letter_of(copy_of(manifest_)));
  });
}

// A load needs every rank. What is already staged stays until rank 0 has ruled on it.
void Keeper::on_lost() {
  post([this] {
    intakes_.clear();
    ledger_.abandon_all();
  });
}

void Keeper::on_tick() {
  if (!holdings_.keeps_any() || review_queued_.exchange(true)) return;
  post([this] {
    review_queued_ = false;
    holdings_.review(manifest_.serial);
  });
}

void Keeper::receive(std::uint64_t ticket, ImageMemory image) {
  post([this, ticket, shared = std::make_shared<ImageMemory>(std::move(image))] {
    if (!is_over(ticket)) intakes_.emplace(ticket, std::move(*shared));
  });
}

void Keeper::on_letter(Rank rank, Letter letter) {
  post([this, rank, shared = std::make_shared<Letter>(std::move(letter))] {
    peers::ReplyT reply;
    try {
      reply = answer(rank, *shared);
    } catch (const std::exception&) {
      const Error error = current_error();
      reply.code = static_cast<std::uint16_t>(error.code());
      reply.failure = error.what();
      if (error.code() == ErrorCode::system) spdlog::error("{}", error.what());
    }
    if (shared->call == 0) return;
    Letter back = letter_of(std::move(reply));
    back.call = shared->call;
    links_.send(rank, std::move(back));
  });
}

peers::ReplyT Keeper::answer(Rank rank, Letter& letter) {
  peers::BodyUnion& body = letter.body;
  peers::ReplyT reply;
  switch (body.type) {
    case peers::Body::Manifest:
      hear(rank, std::move(*body.AsManifest()));
      return reply;
    case peers::Body::Survey:
      return survey(*body.AsSurvey());
    case peers::Body::Reserve:
      if (is_over(body.AsReserve()->ticket)) return reply;
      intakes_.emplace(body.AsReserve()->ticket, ImageMemory(budget_, body.AsReserve()->bytes));
      return reply;
    case peers::Body::Write:
      intake(body.AsWrite()->ticket).write(body.AsWrite()->offset, letter.bytes());
      return reply;
    case peers::Body::Place:
      intake(body.AsPlace()->ticket).place(body.AsPlace()->relation, letter.bytes());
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
    default:
      return answer_as_rank_zero(letter);
  }
}

peers::ReplyT Keeper::answer_as_rank_zero(Letter& letter) {
  const peers::BodyUnion& body = letter.body;
  switch (config_.rank == 0 ? body.type : peers::Body::NONE) {
    case peers::Body::Open: {
      std::optional<peers::ManifestT> next = ledger_.open(manifest_, *body.AsOpen());
      return next ? decide(std::move(*next)) : peers::ReplyT{};
    }
    case peers::Body::Touch:
      ledger_.touch(body.AsTouch()->ticket, false);
      return {};
    case peers::Body::Abandon:
      ledger_.abandon(body.AsAbandon()->ticket);
      return {};
    case peers::Body::Commit:
      return decide(ledger_.commit(manifest_, *body.AsCommit()));
    case peers::Body::Drop:
      return decide(Ledger::drop(manifest_, body.AsDrop()->name));
    default:
      throw Error(ErrorCode::bad_message, "this rank takes no such call.");
  }
}

peers::ReplyT Keeper::survey(const peers::SurveyT& request) const {
  peers::ReplyT reply;
  const GraphPtr loaded = catalog_.find_loaded(
      request.name, {request.content_high, request.content_low}, request.layout, request.overwrite);
  // One that is not listed was loaded before this rank was in a cluster, and the others lack it.
  const peers::ListingT* const listed = listing_of(manifest_, request.name);
  if (loaded) catalog_.keep_stored(request.name);
  if (loaded && listed != nullptr) {
    reply.version = loaded->version();
    reply.loaded_by = listed->loaded_by;
  }
  // The asking rank does not know of it, and nor does rank 0's ledger.
  if (listed == nullptr && !loaded && request.user) {
    if (const auto refusal = refusal_to_change(catalog_, request.name, {*request.user}))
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

bool Keeper::is_over(std::uint64_t ticket) const {
  return ticket <= manifest_.serial && std::ranges::count(manifest_.pending, ticket) == 0;
}

Intake& Keeper::intake(std::uint64_t ticket) {
  const auto found = intakes_.find(ticket);
  if (found != intakes_.end()) return found->second;
  throw Error(ErrorCode::peer_unavailable,
              "it gave the load up when a rank was lost. Nothing was changed; load again.");
}

peers::ReplyT Keeper::stage(const peers::StageT& request) {
  protocol::check_graph_name(request.name);
  ledger_.touch(request.ticket, true);
  Intake complete = std::move(intake(request.ticket));
  intakes_.erase(request.ticket);
  const GraphPtr graph = catalog_.stage(request.name, request.ticket, std::move(complete).finish());
  staged_[request.ticket] = graph;
  holdings_.review(manifest_.serial);
  peers::ReplyT reply;
  reply.version = graph->version();
  return reply;
}

void Keeper::hear(Rank rank, peers::ManifestT manifest) {
  if (manifest.serial != 0 && manifest_.serial != 0 && manifest.lineage != manifest_.lineage) {
    membership_.on_manifest_refused(
        rank, "its state directory is from another cluster; give one of the two an empty one");
    return;
  }
  if (manifest.serial > manifest_.serial) {
    for (const auto& listing : manifest.graphs) protocol::check_graph_name(listing->name);
    const bool stored =
        logging_failure("store the cluster's manifest", [&] { files_.store_next(manifest); });
    obey(std::move(manifest));
    if (stored) logging_failure("store the cluster's manifest", [&] { files_.mark_obeyed(); });
  }
  membership_.on_manifest_obeyed(rank);
}

// Storing it is the commit.
peers::ReplyT Keeper::decide(peers::ManifestT manifest) {
  try {
    files_.store_next(manifest);
  } catch (const std::system_error& error) {
    throw disk_failure("store the cluster's manifest", error);
  }
  for (Rank rank = 1; rank < config_.ranks(); ++rank) {
    links_.send(rank, letter_of(copy_of(manifest)));
  }
  obey(std::move(manifest));
  logging_failure("store the cluster's manifest", [&] { files_.mark_obeyed(); });
  peers::ReplyT reply;
  reply.ticket = manifest_.serial;
  reply.manifest = std::make_unique<peers::ManifestT>(copy_of(manifest_));
  return reply;
}

void Keeper::obey(peers::ManifestT manifest) {
  const peers::ManifestT before = std::exchange(manifest_, std::move(manifest));
  for (const auto& listing : before.graphs) {
    if (listing_of(manifest_, listing->name) != nullptr || !catalog_.knows(listing->name)) continue;
    holdings_.retire(catalog_.served(listing->name), manifest_.serial);
    logging_failure("drop a graph", [&] { catalog_.drop(listing->name); });
  }
  for (const auto& listing : manifest_.graphs) {
    logging_failure("serve a graph",
                    [&] { serve_listed(*listing, listing_of(before, listing->name)); });
  }
  std::erase_if(intakes_, [&](const auto& entry) { return is_over(entry.first); });
  std::erase_if(staged_, [&](const auto& entry) { return is_over(entry.first); });
  logging_failure("delete what a load left", [&] {
    catalog_.store().discard_staged([&](std::uint64_t ticket) { return is_over(ticket); });
  });
  holdings_.review(manifest_.serial);
}

void Keeper::serve_listed(const peers::ListingT& listing, const peers::ListingT* before) {
  const std::string& name = listing.name;
  const bool is_staged = catalog_.store().has_staged(name, listing.ticket);
  // Withheld under a manifest that was out of date, its file may be the right one.
  if (!is_staged && before != nullptr && before->version != listing.version &&
      !catalog_.served(name) && std::filesystem::exists(catalog_.store().path_of(name))) {
    catalog_.restore(name);
  }
  GraphPtr old = catalog_.served(name);
  if (old && old->version() == listing.version) return;
  if (is_staged) {
    if (!staged_[listing.ticket]) old.reset();  // Else the two might not fit.
    catalog_.adopt(name, listing.ticket, staged_[listing.ticket]);
  } else if (old || !catalog_.knows(name)) {
    catalog_.withhold(name, "this rank has lost its share of it. Load the graph again.");
  }
  holdings_.retire(std::move(old), manifest_.serial);
}

}  // namespace hopd::daemon
