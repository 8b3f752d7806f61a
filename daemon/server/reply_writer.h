#pragma once

#include "libclient/protocol/message.h"

namespace hopd::daemon {

// Collects replies into one ZeroMQ frame, or one packet for the Unix socket. Each is serialized at
// once: a burst's native tables, all kept until the frame is sent, would overflow malloc's cache.
class ReplyWriter {
 public:
  void add(std::uint64_t request, const wire::ReplyBodyUnion& body);

  // The bytes are good until `clear`, which must come before the next `add`.
  std::span<const std::uint8_t> finish(const std::vector<std::uint64_t>& retired_chunks = {});
  void clear();

 private:
  flatbuffers::FlatBufferBuilder message_;
  std::vector<flatbuffers::Offset<wire::Reply>> replies_;
};

}  // namespace hopd::daemon
