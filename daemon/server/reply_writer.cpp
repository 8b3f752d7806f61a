#include "daemon/server/reply_writer.h"

#include <utility>

#include "shm/host_memory.h"

namespace hopd::daemon {
namespace {

// Memory that was refused halfway through a table would spoil the whole message. A reply takes a
// few megabytes at most, which the margin in `spare_host_memory` covers.
class UncheckedNew {
 public:
  UncheckedNew() = default;
  UncheckedNew(const UncheckedNew&) = delete;
  UncheckedNew& operator=(const UncheckedNew&) = delete;
  ~UncheckedNew() { shm::is_new_checked = was_checked_; }

 private:
  bool was_checked_ = std::exchange(shm::is_new_checked, false);
};

}  // namespace

void ReplyWriter::add(std::uint64_t request, const wire::ReplyBodyUnion& body) {
  const UncheckedNew unchecked;
  const flatbuffers::Offset<void> packed = body.Pack(message_);
  replies_.push_back(wire::CreateReply(message_, request, body.type, packed));
}

std::span<const std::uint8_t> ReplyWriter::finish(
    const std::vector<std::uint64_t>& retired_chunks) {
  const UncheckedNew unchecked;
  message_.Finish(wire::CreateRepliesDirect(message_, &replies_, &retired_chunks));
  return protocol::bytes_of(message_);
}

// A buffer of the usual size is kept for the next message.
void ReplyWriter::clear() {
  constexpr std::size_t kMostKept = 64 << 10;
  message_.GetSize() > kMostKept ? message_.Reset() : message_.Clear();
  replies_.clear();
}

}  // namespace hopd::daemon
