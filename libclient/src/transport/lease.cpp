#include "libclient/src/transport/lease.h"

#include <algorithm>
#include <utility>

#include "libclient/src/transport/fork_guard.h"
#include "libclient/src/transport/fork_snapshot.h"

namespace hopd::detail {

void ReturnedSlots::add(Entry entry) {
  const std::lock_guard lock(mutex_);
  entries_.push_back(std::move(entry));
}

void ReturnedSlots::fence_all_streams() {
  const std::lock_guard lock(mutex_);
  for (Entry& entry : entries_) {
    if (!std::exchange(entry.needs_all_streams, false)) continue;
    entry.fences.push_back(shm::GpuFence::of_all_streams(entry.chunk->device.index()));
  }
}

std::vector<std::uint64_t> ReturnedSlots::take(bool wait) {
  std::vector<Entry> taken;  // Destroying these waits for their fences, after the lock is gone.
  const std::lock_guard lock(mutex_);
  const auto ready = std::ranges::partition(entries_, [&](const Entry& entry) {
    return entry.needs_all_streams ||
           (!wait && !std::ranges::all_of(entry.fences, &shm::GpuFence::reached));
  });
  taken.assign(std::move_iterator(ready.begin()), std::move_iterator(ready.end()));
  entries_.erase(ready.begin(), ready.end());
  std::vector<std::uint64_t> slots(taken.size());
  std::ranges::transform(taken, slots.begin(), &Entry::slot);
  return slots;
}

Lease::Lease(std::uint64_t slot, std::shared_ptr<const MappedChunk> chunk,
             std::weak_ptr<ReturnedSlots> returns)
    : slot_(slot),
      chunk_(std::move(chunk)),
      returns_(std::move(returns)),
      generation_(process_generation()) {}

Lease::~Lease() {
  // A child's copy of a batch is still the parent's slot.
  if (generation_ != process_generation()) return;
  if (chunk_->device.is_cuda() && !any_stream_)
    fences_.emplace_back(chunk_->device.index(), nullptr);
  ReturnedSlots::Entry entry{slot_, chunk_, std::move(fences_), any_stream_};
  if (const auto returns = returns_.lock()) {
    returns->add(std::move(entry));
  } else {
    ReturnedSlots().add(std::move(entry));  // The temporary waits for GPU readers, then unmaps.
  }
}

void Lease::hand_over(std::span<std::byte> arrays) {
  if (!chunk_->device.is_cuda()) snapshot_ = snapshot_at_forks(arrays);
}

void Lease::allow_any_stream() {
  const std::lock_guard lock(mutex_);
  any_stream_ = chunk_->device.is_cuda();
}

void Lease::fence(CUstream_st* stream) {
  if (!chunk_->device.is_cuda()) return;
  const std::lock_guard lock(mutex_);
  fences_.emplace_back(chunk_->device.index(), stream);
}

}  // namespace hopd::detail
