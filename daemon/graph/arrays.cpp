#include "daemon/graph/arrays.h"

#include <fmt/format.h>
#include <hopd/error.h>
#include <xxhash.h>

#include <cstring>
#include <map>
#include <system_error>

#include "libclient/protocol/text.h"
#include "shm/host_memory.h"

namespace hopd::daemon {
namespace {

using protocol::byte_size;

// A graph with many relations has thousands of small arrays. They keep no descriptor open, and a
// client that asks for one gets a copy.
constexpr std::uint64_t kLeastBytesWithDescriptor = 256 << 10;

std::shared_ptr<shm::Segment> create_segment(std::uint64_t bytes) try {
  return std::make_shared<shm::Segment>(
      shm::Segment::create("hopd-graph", bytes, shm::Access::read_only, shm::Pages::huge));
} catch (const std::system_error& error) {
  throw Error(ErrorCode::out_of_memory,
              fmt::format("the daemon failed {}. Free memory, drop a graph, or raise the limits "
                          "that the daemon runs under.",
                          error.what()));
}

shm::Reservation reserve_from(shm::Budget& budget, std::uint64_t bytes) {
  if (std::optional<shm::Reservation> reservation = budget.reserve(bytes))
    return std::move(*reservation);
  throw Error(ErrorCode::out_of_memory,
              fmt::format("the graph needs {} of host memory, but graphs hold {} of the {} they "
                          "may. Drop a graph, or raise memory.host_graphs in the daemon's "
                          "configuration.",
                          byte_size(bytes), byte_size(budget.used()), byte_size(budget.limit())));
}

bool are_equal(std::span<const std::byte> one, std::span<const std::byte> other) {
  return one.size() == other.size() &&
         (one.empty() || std::memcmp(one.data(), other.data(), one.size()) == 0);
}

}  // namespace

shm::Reservation reserve_for_graph(shm::Budget& budget, std::uint64_t bytes) {
  shm::Reservation reservation = reserve_from(budget, bytes);
  const std::uint64_t available = shm::spare_host_memory();
  if (bytes <= available) return reservation;
  throw Error(ErrorCode::out_of_memory,
              fmt::format("the graph needs {} of host memory, and the machine or its cgroup has "
                          "{} to spare. Drop a graph, free memory, or raise the limit.",
                          byte_size(bytes), byte_size(available)));
}

Array::Array(shm::Budget& budget, std::uint64_t bytes)
    : reservation_(reserve_from(budget, kernels::round_up(bytes, kPageBytes))) {
  if (bytes == 0) return;
  segment_ = create_segment(bytes);
  if (bytes < kLeastBytesWithDescriptor) segment_->close_descriptor();
  host = {segment_->bytes(), segment_->mapping()};
}

std::shared_ptr<const shm::Segment> Array::segment_to_share() const {
  if (segment_->descriptor()) return segment_;
  const std::shared_ptr<shm::Segment> copy = create_segment(bytes().size());
  std::ranges::copy(bytes(), copy->bytes().begin());
  return copy;
}

GraphArrays::GraphArrays(GraphManifest manifest, shm::Budget& budget)
    : manifest_(std::move(manifest)) {
  // Checks the total first, so that a refusal comes at once and names the whole graph's size.
  reserve_for_graph(budget, manifest_.host_bytes());
  for (const ArrayEntry& entry : manifest_.arrays)
    arrays_.push_back(std::make_shared<Array>(budget, entry.bytes));
}

void GraphArrays::seal() {
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    const XXH128_hash_t hash = XXH3_128bits(at(i).bytes().data(), at(i).bytes().size());
    manifest_.arrays[i].digest = {hash.high64, hash.low64};
  }
}

void GraphArrays::share_with(const GraphArrays& other) {
  std::map<Digest, std::shared_ptr<Array>> theirs;
  for (std::size_t i = 0; i < other.arrays_.size(); ++i)
    theirs.emplace(other.manifest_.arrays[i].digest, other.arrays_[i]);
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    const auto same = theirs.find(manifest_.arrays[i].digest);
    // Bytes are compared too, since two users' temporary graphs may have one name.
    if (same != theirs.end() && are_equal(same->second->bytes(), at(i).bytes()))
      arrays_[i] = same->second;
  }
}

}  // namespace hopd::daemon
