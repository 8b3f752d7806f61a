#include "daemon/version/mirrored_array.h"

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

// A GPU that reads pinned memory must never be led past its end, so that is copied instead.
std::shared_ptr<MirroredArray> MirroredArray::grown_to(std::uint64_t bytes) const {
  if (host_.pin || bytes > memory_->most_bytes()) {
    auto moved = std::make_shared<MirroredArray>(hardware_, copies_.size(), bytes);
    std::ranges::copy(host_.bytes, moved->bytes().begin());
    return moved;
  }
  memory_->grow_to(bytes);
  return std::shared_ptr<MirroredArray>(
      new MirroredArray(hardware_, copies_.size(), memory_, bytes));
}

void MirroredArray::note_run(const void* first, std::size_t size) {
  run_begin_ = std::min(run_begin_, offset_of(first));
  run_end_ = std::max(run_end_, offset_of(first) + size);
}

void MirroredArray::note_words(const void* first, std::size_t size) {
  for (std::uint64_t at = 0; has_copies_ && at < size; at += sizeof(std::uint32_t))
    words_.push_back((offset_of(first) + at) / sizeof(std::uint32_t));
}

void MirroredArray::flush() {
  const std::span run = bytes().first(run_end_).subspan(std::min(run_begin_, run_end_));
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    Device& device = *hardware_.devices[i];
    PlacedArray& copy = copies_[i];
    if (copy.address == nullptr) {
      copy = device.copy_in(bytes().size(), [this] { return bytes(); });
      if (copy.address == nullptr) copy = device.reach(host_);
      has_copies_ |= copy.gpu_bytes > 0;
    } else if (copy.gpu_bytes > 0 && !(run.empty() && words_.empty())) {
      device.patch(copy, bytes(), run, words_);
    }
  }
  run_begin_ = UINT64_MAX;
  run_end_ = 0;
  words_.clear();
}

}  // namespace hopd::daemon
