// Checks of a request that the daemon must make, and that a client makes first to fail early.
// Each throws hopd::Error.
#pragma once

#include <hopd/ids.h>

#include <cstdint>
#include <string_view>

namespace hopd::protocol {

// A name is also a file's name.
void check_graph_name(std::string_view name);

// The names of a typed graph's parts. They are joined as SRC:REL:DST.
void check_type_name(std::string_view name);
void check_relation_name(std::string_view name);
void check_schema_size(std::size_t node_types, std::size_t relations);

void check_partition_label(std::string_view label);

// `what` is the argument's name, such as "seeds".
void check_node_ids(IdView ids, std::string_view what, std::string_view graph,
                    std::uint64_t num_nodes, std::string_view type = {});

void check_seed_count(std::uint64_t seeds, std::uint64_t max_seeds);
void check_hop_count(std::uint64_t hops, std::uint64_t max_hops);

// `theirs` is the wire version of the other end, which `other` names: "daemon" or "client".
void check_wire_version(std::uint32_t theirs, std::string_view other);

}  // namespace hopd::protocol
