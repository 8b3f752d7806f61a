#include "tests/simulation/history.h"

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "daemon/cluster/commit/manifest.h"

namespace hopd::test {

using daemon::only;

void History::observe(Rank rank, const std::filesystem::path& state_dir,
                      const daemon::Catalog& catalog) {
  const peers::ManifestT manifest =
      daemon::ManifestFiles(state_dir).applied().value_or(peers::ManifestT{});
  const peers::ListingT* const listed = daemon::listing_of(manifest, kName);
  const Decision own{listed != nullptr ? std::optional(listed->version) : std::nullopt,
                     manifest.pending};
  const Decision& agreed = decisions_.emplace(manifest.serial, own).first->second;
  ASSERT_TRUE(agreed.version == own.version && agreed.pending == own.pending)
      << "rank " << rank << " has another manifest " << manifest.serial;
  ASSERT_GE(manifest.serial, std::exchange(serials_[rank], manifest.serial))
      << "rank " << rank << " went back";

  const daemon::GraphPtr served = catalog.served(kName);
  refilling_ &= ~only(rank);
  if (listed == nullptr) {
    ASSERT_EQ(served, nullptr) << "rank " << rank << " serves a graph that is not listed";
    return;
  }
  committed_.insert(listed->version);
  if (!served && daemon::has(lost_disks_, rank)) {
    if (listed->holders > 1) refilling_ |= only(rank);
    return;
  }
  ASSERT_NE(served, nullptr) << "rank " << rank << " lacks the listed graph";
  ASSERT_EQ(served->version(), listed->version) << "on rank " << rank;
}

// What rank 0 decided, and could tell nobody, goes with its disk.
void History::on_disk_lost(Rank rank) {
  lost_disks_ |= only(rank);
  serials_[rank] = 0;
  decisions_.erase(decisions_.upper_bound(std::ranges::max(serials_)), decisions_.end());
}

bool History::has_settled() const {
  const auto& [serial, last] = *decisions_.rbegin();
  return std::ranges::count(serials_, serial) == kRanks && last.pending.empty() && refilling_ == 0;
}

std::string History::state() const {
  return fmt::format("the ranks have manifests {}, tickets {} are open, and ranks {} refill",
                     serials_, decisions_.rbegin()->second.pending, daemon::ranks_in(refilling_));
}

void History::check_answers() const {
  for (const std::uint64_t version : acknowledged_)
    ASSERT_TRUE(committed_.contains(version)) << version;
  for (const std::uint64_t number : refused_) {
    for (const std::uint64_t version : versions_of(number))
      ASSERT_FALSE(committed_.contains(version)) << "refused change " << number << " took effect";
  }
}

}  // namespace hopd::test
