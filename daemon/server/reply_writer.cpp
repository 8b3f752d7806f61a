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

flatbuffers::DetachedBuffer ReplyWriter::finish(const std::vector<std::uint64_t>& retired_chunks) {
  const UncheckedNew unchecked;
  message_.Finish(wire::CreateRepliesDirect(message_, &replies_, &retired_chunks));
  flatbuffers::DetachedBuffer finished = message_.Release();
  message_.Clear();
  replies_.clear();
  return finished;
}

}  // namespace hopd::daemon
