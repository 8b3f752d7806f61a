#include "daemon/cluster/refill/refiller.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "daemon/cluster/refill/rebuild_part.h"
#include "daemon/common/current_error.h"
#include "daemon/graph/verify.h"

namespace hopd::daemon {
namespace {

constexpr Clock::duration kShortestPause = std::chrono::milliseconds(200);
constexpr Clock::duration kLongestPause = std::chrono::seconds(30);

GraphArrays copy_whole(const PeerGraph& source, shm::Budget& budget, const DiskTier& disk) {
  const std::vector<ArrayEntry>& theirs = source.manifest().arrays;
  GraphArrays arrays(source.manifest(), budget, disk);
  for (std::size_t i = 0; i < theirs.size(); ++i) source.copy(theirs[i], arrays.at(i));
  arrays.seal();
  require_sound(std::ranges::equal(theirs, arrays.manifest().arrays, {}, &ArrayEntry::digest,
                                   &ArrayEntry::digest),
                "the checksum of one of its arrays does not match");
  verify_graph(arrays);
  return arrays;
}

}  // namespace

void Refiller::on_tick() {
  if (!applier_.graphs_to_refill().empty() && !is_busy_->exchange(true))
    post_([this] { refill_next(); });
}

void Refiller::refill_next() {
  const Environment& environment = calls_.environment();
  const std::vector<peers::ListingT> lost = applier_.graphs_to_refill();
  std::erase_if(troubles_, [&](const auto& each) {
    return std::ranges::count(lost, each.first, &peers::ListingT::name) == 0;
  });
  for (const peers::ListingT& listing : lost) {
    Trouble& trouble = troubles_[listing.name];
    if (environment.now() < trouble.next_try) continue;
    trouble.pause = std::clamp(2 * trouble.pause, kShortestPause, kLongestPause);
    TimelinePtr refilled;
    try {
      refilled = refill(listing);
    } catch (const std::exception&) {
      const Error error = current_error();
      if (std::exchange(trouble.why, error.what()) != error.what())
        spdlog::warn("cannot refill graph '{}' yet: {}", listing.name, error.what());
      // To ask a rank that is away costs nothing, unlike reading a graph that then finds no room.
      if (error.code() == ErrorCode::peer_unavailable) trouble.pause = {};
    }
    trouble.next_try = environment.now() + trouble.pause;
    if (refilled)
      return applier_.restore(std::move(refilled), [is_busy = is_busy_] { *is_busy = false; });
  }
  *is_busy_ = false;
}

TimelinePtr Refiller::refill(const peers::ListingT& listing) {
  const Rank ranks = config_.ranks();
  PartSources sources;
  for (Rank part = 0; part < ranks; ++part) {
    const RankSet holders = holders_of(part, ranks, listing.holders);
    if (!has(holders, config_.rank)) continue;
    const auto source = sources[part] = first_to_answer(holders & ~only(config_.rank), listing);
    if (source->manifest().part) continue;
    return catalog_.place(listing.name,
                          copy_whole(*source, budget_, catalog_.tier_for_loading(listing.name)),
                          nullptr, source->recent_updates());
  }
  return catalog_.place(listing.name, rebuild_part(config_.rank, sources, budget_), nullptr,
                        sources.begin()->second->recent_updates());
}

// Throws the last rank's error if none does.
std::shared_ptr<const PeerGraph> Refiller::first_to_answer(RankSet ranks,
                                                           const peers::ListingT& listing) {
  for (;; ranks &= ranks - 1) {
    try {
      return std::make_shared<const PeerGraph>(calls_, lowest(ranks), listing);
    } catch (const Error&) {
      if (std::has_single_bit(ranks)) throw;
    }
  }
}

}  // namespace hopd::daemon
