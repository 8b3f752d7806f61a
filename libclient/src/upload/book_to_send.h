#pragma once

#include <hopd/options.h>

#include "libclient/protocol/message.h"

namespace hopd::detail {

// A Partitioning, checked and narrowed for the wire.
struct BookToSend {
  // Throws hopd::Error.
  BookToSend(const Partitioning& given, std::uint64_t num_nodes, std::uint32_t ranks);

  wire::PartitioningT description;
  std::vector<std::uint8_t> owners;
  std::vector<std::uint32_t> copied;
};

}  // namespace hopd::detail
