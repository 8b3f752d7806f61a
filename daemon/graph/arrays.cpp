#include "daemon/graph/arrays.h"

#include <fmt/format.h>
#include <hopd/error.h>

#include <cstring>
#include <map>
#include <set>
#include <system_error>

#include "kernels/cpu/prefetch.h"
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
  return one.size() == other.size() && (one.empty() || one.data() == other.data() ||
                                        std::memcmp(one.data(), other.data(), one.size()) == 0);
}

std::uint64_t pages_of(const ArrayEntry& entry) {
  return kernels::round_up(entry.bytes, kPageBytes);
}

std::set<const ArrayEntry*> attributes_past(const GraphManifest& manifest, std::uint64_t room) {
  std::vector<const ArrayEntry*> attributes;
  for (const ArrayEntry& entry : manifest.arrays) {
    if (entry.is_attribute() && entry.bytes > 0) attributes.push_back(&entry);
  }
  std::ranges::sort(attributes, {},
                    [](const ArrayEntry* each) { return std::pair(each->bytes, each); });
  auto first = attributes.begin();
  for (; first != attributes.end() && pages_of(**first) <= room; ++first) room -= pages_of(**first);
  return {first, attributes.end()};
}

}  // namespace

std::uint64_t least_host_bytes(const GraphManifest& manifest) {
  std::uint64_t bytes = 0;
  for (const ArrayEntry& entry : manifest.arrays)
    bytes += entry.is_attribute() ? 0 : pages_of(entry);
  return bytes;
}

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

void Array::write(std::uint64_t offset, std::span<const std::byte> piece) {
  if (on_disk_) return on_disk_->append(piece);
  std::ranges::copy(piece, host.bytes.subspan(offset).begin());
}

void Array::read_rows(std::span<const std::uint64_t> places, std::size_t row_bytes,
                      std::byte* to) const {
  if (!on_disk_) {
    return kernels::gather_rows(places.size(), row_bytes, to, [&](std::size_t i) {
      return bytes().data() + places[i] * row_bytes;
    });
  }
  std::vector rising(places.begin(), places.end());
  std::ranges::sort(rising);
  rising.erase(std::unique(rising.begin(), rising.end()), rising.end());
  if (std::ranges::equal(rising, places)) return void(on_disk_->read(places, to));
  std::vector<std::byte> rows(rising.size() * row_bytes);
  on_disk_->read(rising, rows.data());
  kernels::gather_rows(places.size(), row_bytes, to, [&](std::size_t i) {
    return rows.data() + (std::ranges::lower_bound(rising, places[i]) - rising.begin()) * row_bytes;
  });
}

GraphArrays::GraphArrays(GraphManifest manifest, shm::Budget& budget, const DiskTier& disk)
    : manifest_(std::move(manifest)) {
  std::set<const ArrayEntry*> for_disk;
  if (disk.open) {
    const std::uint64_t room = std::min(budget.limit() - budget.used(), shm::spare_host_memory());
    const std::uint64_t taken = least_host_bytes(manifest_) + disk.kept_back;
    for_disk = attributes_past(manifest_, room - std::min(room, taken));
  }
  std::uint64_t in_memory = manifest_.host_bytes();
  for (const ArrayEntry* entry : for_disk) in_memory -= pages_of(*entry);
  // Checks the total first, so that a refusal comes at once and names the whole graph's size.
  reserve_for_graph(budget, in_memory);
  for (const ArrayEntry& entry : manifest_.arrays) {
    arrays_.push_back(for_disk.contains(&entry) ? std::make_shared<Array>(disk.open(entry))
                                                : std::make_shared<Array>(budget, entry.bytes));
  }
}

std::uint64_t GraphArrays::host_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& array : arrays_) bytes += kernels::round_up(array->bytes().size(), kPageBytes);
  return bytes;
}

std::vector<DiskArray*> GraphArrays::on_disk() const {
  std::vector<DiskArray*> found;
  for (const auto& array : arrays_) {
    if (array->on_disk() != nullptr) found.push_back(array->on_disk());
  }
  return found;
}

void GraphArrays::seal() {
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    DiskArray* const file = at(i).on_disk();
    manifest_.arrays[i].digest = file != nullptr ? file->seal().digest : digest_of(at(i).bytes());
  }
}

void GraphArrays::share_with(const GraphArrays& other) {
  std::map<Digest, std::shared_ptr<Array>> theirs;
  for (std::size_t i = 0; i < other.arrays_.size(); ++i)
    theirs.emplace(other.manifest_.arrays[i].digest, other.arrays_[i]);
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    const auto same = theirs.find(manifest_.arrays[i].digest);
    if (same == theirs.end() || at(i).on_disk() != nullptr || same->second->on_disk() != nullptr)
      continue;
    // Bytes are compared too, since two users' temporary graphs may have one name.
    if (are_equal(same->second->bytes(), at(i).bytes())) arrays_[i] = same->second;
  }
}

}  // namespace hopd::daemon
