#include "daemon/version/mirrored_array.h"

#include <array>

namespace hopd::daemon {

MirroredArray::MirroredArray(Hardware& hardware, std::size_t devices, std::uint64_t bytes)
    : MirroredArray(hardware, devices, std::make_shared<GrowingMemory>(hardware.host_graphs, bytes),
                    bytes) {}

MirroredArray::MirroredArray(Hardware& hardware, std::size_t devices,
                             std::shared_ptr<GrowingMemory> memory, std::uint64_t bytes)
    : hardware_(hardware),
      memory_(std::move(memory)),
      host_{{memory_->data(), bytes}, memory_, nullptr},
      copies_(devices) {}

std::shared_ptr<MirroredArray> MirroredArray::grown_to(std::uint64_t bytes) const {
  std::shared_ptr<MirroredArray> grown;
  // A GPU that reads pinned memory must never be led past its end, so that is copied instead.
  if (host_.pin || bytes > memory_->most_bytes()) {
    grown = std::make_shared<MirroredArray>(hardware_, copies_.size(), bytes);
    std::ranges::copy(host_.bytes, grown->bytes().begin());
  } else {
    memory_->grow_to(bytes);
    grown.reset(new MirroredArray(hardware_, copies_.size(), memory_, bytes));
  }
  grown->copies_ = copies_;
  for (PlacedArray& copy : grown->copies_) {
    if (copy.gpu_bytes == 0) copy = {};
  }
  grown->has_copies_ = has_copies_;
  grown->changed_ = changed_;
  return grown;
}

void MirroredArray::note_run(const void* first, std::size_t size) {
  changed_.run_begin = std::min(changed_.run_begin, offset_of(first));
  changed_.run_end = std::max(changed_.run_end, offset_of(first) + size);
}

// A copy of the smaller array that this one grew from spares most bytes their way over PCIe.
PlacedArray MirroredArray::place_on(Device& device, const PlacedArray& smaller) {
  const std::array<std::span<const std::byte>, 2> pieces{
      std::span(smaller.address, smaller.gpu_bytes), bytes().subspan(smaller.gpu_bytes)};
  std::size_t next = pieces[0].empty() ? 1 : 0;
  const PlacedArray copy = device.copy_in(bytes().size(), [&] { return pieces.at(next++); });
  return copy.address != nullptr ? copy : device.reach(host_);
}

void MirroredArray::flush() {
  const std::span run =
      bytes().first(changed_.run_end).subspan(std::min(changed_.run_begin, changed_.run_end));
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    Device& device = *hardware_.devices[i];
    PlacedArray& copy = copies_[i];
    const bool is_stale = copy.gpu_bytes > 0 && !(run.empty() && changed_.words.empty());
    const bool is_too_small = copy.gpu_bytes > 0 && copy.gpu_bytes < bytes().size();
    if (copy.address == nullptr || is_too_small) copy = place_on(device, copy);
    has_copies_ |= copy.gpu_bytes > 0;
    if (is_stale && copy.gpu_bytes > 0) device.patch(copy, bytes(), run, changed_.words);
  }
  changed_.run_begin = UINT64_MAX;
  changed_.run_end = 0;
  changed_.words.clear();
}

}  // namespace hopd::daemon
