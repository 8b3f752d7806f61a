// Checks of a request that the daemon must make, and that a client makes first to fail early.
// Each throws hopd::Error.
#pragma once

#include <hopd/ids.h>

#include <cstdint>
#include <string_view>

namespace hopd::protocol {

// A graph's name is also used in the names of its files.
void check_graph_name(std::string_view name);

// The names of node types and relations are joined as SRC:REL:DST, so a type's may not hold ':'.
void check_type_name(std::string_view name);
void check_relation_name(std::string_view name);
void check_schema_size(std::size_t node_types, std::size_t relations);

void check_partition_label(std::string_view label);

// `what` is the argument's name, such as "seeds".
void check_node_ids(IdView ids, std::string_view what, std::string_view graph,
                    std::uint64_t num_nodes, std::string_view type = {});

void check_seed_count(std::uint64_t seeds, std::uint64_t max_seeds);
void check_update_size(std::uint64_t bytes);
void check_hop_count(std::uint64_t hops, std::uint64_t max_hops);

// `theirs` is the wire version of the other end, which `other` names: "daemon" or "client".
void check_wire_version(std::uint32_t theirs, std::string_view other);

}  // namespace hopd::protocol
