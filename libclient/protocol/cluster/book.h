// What a client and a daemon must agree on about a partition.
#pragma once

#include <wire_generated.h>

#include <cstdint>
#include <span>
#include <vector>

namespace hopd::protocol {

// Where each rank's nodes end. The first ranks take the remainder: 7 on 3 gives 3, 5, 7.
std::vector<std::uint32_t> balanced_range_ends(std::uint64_t num_nodes, std::uint32_t ranks);

// Returns each node's rank. Any method but `range` is treated as `hash`.
std::vector<std::uint8_t> owners_by(wire::PartitionMethod method, std::uint64_t num_nodes,
                                    std::uint32_t ranks);

// Identifies a way to partition. Stored graphs carry it, so the same input must keep the same hash.
// `automatic` hashes like `hash`, which is the method that it uses if it partitions at all.
std::uint64_t layout_of(wire::PartitionMethod method, std::span<const std::uint8_t> owners,
                        std::span<const std::uint32_t> copied, std::uint32_t replicas);

// Throws hopd::Error. A daemon without peers takes any positive number.
void check_replicas(std::int64_t replicas, std::uint32_t ranks);

}  // namespace hopd::protocol
