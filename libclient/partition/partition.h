// The partitioners that need the whole graph, which only the loading client has.
#pragma once

#include "libclient/partition/by_hotness.h"

namespace hopd::partition {

struct Request {
  std::string method;  // range, hash, metis, hotness, or else a file's path. Empty for none.
  protocol::Amount hot_rows = protocol::Amount::bytes(0);
  Training training;
  int replicas = 1;

  bool names_a_file() const;
  bool reads_edges() const {
    return method == "metis" || method == "hotness" || hot_rows.of(UINT32_MAX) > 0;
  }
};

struct Plan {
  Partitioner method = Partitioner::automatic;
  Nodes owners;
  Nodes copied;
  std::string label;

  Partitioning view() const { return {method, owners, copied, label}; }
};

// A typed graph's nodes are numbered consecutively, type after type. Throws hopd::Error.
Plan plan(const import::GraphFile& file, const LoadOptions& options, const Request& request,
          std::uint32_t ranks);

}  // namespace hopd::partition
