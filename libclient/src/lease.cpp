#include "libclient/src/lease.h"

#include <algorithm>

#include "libclient/src/fork_guard.h"

namespace hopd::detail {

void ReturnedSlots::add(Entry entry) {
  const std::lock_guard lock(mutex_);
  entries_.push_back(std::move(entry));
}

std::vector<std::uint64_t> ReturnedSlots::take(bool wait) {
  std::vector<Entry> taken;  // Destroying these waits for their fences, after the lock is gone.
  const std::lock_guard lock(mutex_);
  const auto ready = std::ranges::partition(entries_, [&](const Entry& entry) {
    return !wait && !std::ranges::all_of(entry.fences, &shm::GpuFence::reached);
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
      generation_(process_generation()) {
  if (chunk_->device.is_cuda()) streams_.push_back(nullptr);
}

Lease::~Lease() {
  // A child's copy of a batch is still the parent's slot.
  if (generation_ != process_generation()) return;
  ReturnedSlots::Entry entry{slot_, chunk_, {}};
  for (CUstream_st* stream : streams_) entry.fences.emplace_back(chunk_->device.index(), stream);
  if (const auto returns = returns_.lock()) returns->add(std::move(entry));
}

void Lease::record_stream(CUstream_st* stream) {
  if (!chunk_->device.is_cuda()) return;
  // It would name the stream of whichever thread drops the last array.
  constexpr std::uintptr_t kPerThreadStream = 2;
  if (reinterpret_cast<std::uintptr_t>(stream) == kPerThreadStream) {
    throw Error(ErrorCode::invalid_argument,
                "a batch cannot be protected on cudaStreamPerThread. Create a stream, or "
                "synchronise before dropping the batch.");
  }
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(streams_, stream) == streams_.end()) streams_.push_back(stream);
}

}  // namespace hopd::detail
