#pragma once

#include <update_generated.h>

#include "daemon/graph/arrays.h"
#include "libclient/protocol/message.h"

namespace hopd::daemon {

using UpdateMessage = protocol::Message<update::Update>;
using FactsMessage = protocol::Message<update::Facts>;

// An update as it arrives in pieces: first its record, and then the bytes of its whole tables,
// which go to disk if memory has no room. Bad input throws hopd::Error.
class IncomingUpdate {
 public:
  IncomingUpdate(std::uint64_t record_bytes, shm::Budget& budget, DiskTier disk);

  void add(std::span<const std::uint8_t> piece);

  // These two throw unless all has arrived.
  const UpdateMessage& record() const;
  const GraphArrays& tables() const;

 private:
  void open_tables();
  void pass_full_tables();

  std::uint64_t record_bytes_;
  shm::Budget& budget_;
  DiskTier disk_;
  std::optional<shm::Reservation> reservation_;  // For a record of several messages.
  std::vector<std::uint8_t> bytes_;
  std::unique_ptr<UpdateMessage> record_;
  std::unique_ptr<GraphArrays> tables_;
  std::size_t table_ = 0;  // The one that is arriving.
  std::uint64_t table_bytes_ = 0;
};

}  // namespace hopd::daemon
