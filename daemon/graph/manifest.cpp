#include "daemon/graph/manifest.h"

#include <fmt/format.h>
#include <graph_manifest_generated.h>

#include <algorithm>

#include "kernels/rules/fetch.h"
#include "libclient/protocol/attributes.h"
#include "libclient/protocol/content_hash.h"
#include "libclient/protocol/message.h"

namespace hopd::daemon {
namespace {

template <class T>
void add_array(GraphManifest& manifest, std::string_view name, std::uint64_t count,
               std::uint32_t owner, Domain domain = Domain::edge) {
  manifest.arrays.push_back({std::string(name),
                             domain,
                             owner,
                             fmt::format("{}int{}", std::is_signed_v<T> ? "" : "u", 8 * sizeof(T)),
                             {count},
                             count * sizeof(T)});
}

void add_relation_arrays(GraphManifest& manifest, std::uint32_t relation, RelationForm form) {
  const std::uint32_t targets = manifest.relations[relation].target_type;
  const std::uint64_t columns = manifest.stored_nodes(targets);
  const std::uint64_t edges = manifest.stored_edges(relation);
  add_array<std::uint64_t>(manifest, protocol::kOffsets, columns + 1, relation);
  add_array<std::uint32_t>(manifest, protocol::kSources, edges, relation);
  if (form.edge_ids) add_array<std::uint64_t>(manifest, protocol::kEdgeIds, edges, relation);
  const EdgeRoles roles = manifest.relations[relation].roles;
  if (roles.has_weights()) {
    add_array<std::uint32_t>(manifest, protocol::kLogWeights, edges, relation);
    add_array<std::uint64_t>(manifest, protocol::kWeightSums, edges, relation);
  }
  if (roles.has_times()) add_array<std::int64_t>(manifest, protocol::kTimes, edges, relation);
  if (!manifest.part) return;
  if (!form.edge_ids)
    add_array<std::uint64_t>(manifest, protocol::kFirstEdgeIds, columns, relation);
  add_array<std::uint8_t>(manifest, protocol::kDegrees, manifest.node_types[targets].num_nodes,
                          relation);
  add_array<std::uint32_t>(manifest, protocol::kHubs, 2 * form.hubs, relation);
}

// Throws DamagedGraph unless each array that the counts call for is listed with the right size.
void check_array_sizes(const GraphManifest& manifest) {
  GraphManifest wanted{
      .node_types = manifest.node_types, .relations = manifest.relations, .part = manifest.part};
  std::vector<RelationForm> forms;
  for (std::uint32_t i = 0; i < wanted.relations.size(); ++i) {
    require_sound(std::max(wanted.stored_edges(i), wanted.relations[i].input_edges) < kMostEdges,
                  "it counts too many edges");
    const ArrayEntry* const hubs = manifest.find(protocol::kHubs, Domain::edge, i);
    forms.push_back({manifest.find(protocol::kEdgeIds, Domain::edge, i) != nullptr,
                     hubs != nullptr ? hubs->bytes / sizeof(kernels::Hub) : 0});
  }
  add_topology_arrays(wanted, forms, manifest.find(protocol::kOwners, Domain::node) == nullptr);
  for (const ArrayEntry& each : wanted.arrays) {
    const ArrayEntry* const found = manifest.find(each.name, each.domain, each.owner);
    require_sound(found != nullptr && found->dtype == each.dtype && found->bytes == each.bytes,
                  "its topology does not match its counts");
  }
  for (std::uint32_t i = 0; i < wanted.node_types.size(); ++i) {
    const ArrayEntry* const offsets = manifest.find(protocol::kIdOffsets, Domain::node, i);
    const std::uint64_t bytes = (wanted.node_types[i].num_nodes + 1) * sizeof(std::uint64_t);
    require_sound(offsets == nullptr || (offsets->dtype == "uint64" && offsets->bytes == bytes),
                  "its id map does not match its node count");
  }
}

}  // namespace

bool ArrayEntry::is_attribute() const { return !name.starts_with(protocol::kOwnPrefix); }

std::uint64_t ArrayEntry::row_bytes() const {
  return protocol::stored_row_bytes(name, dtype, shape, stored_as);
}

const ArrayEntry* GraphManifest::find(std::string_view name, Domain domain,
                                      std::uint32_t owner) const {
  const auto found = std::ranges::find_if(arrays, [&](const ArrayEntry& array) {
    return array.owner == owner && array.domain == domain && array.name == name;
  });
  return found == arrays.end() ? nullptr : &*found;
}

const ArrayEntry* GraphManifest::kept_rows_of(const ArrayEntry& attribute) const {
  if (attribute.domain != Domain::edge || updates == 0) return nullptr;
  return find(std::string(protocol::kKeptPrefix) + attribute.name, Domain::edge, attribute.owner);
}

bool GraphManifest::holds(Digest loaded) const {
  const bool may_coalesce = !edge_options || edge_options->are_inferred;
  return content == loaded || (may_coalesce && content == protocol::toggling_coalesce(loaded));
}

std::uint64_t GraphManifest::schema() const {
  const EdgeOptions options = edge_options.value_or(EdgeOptions{});
  std::string text = fmt::format("{} {}\n", options.undirected, options.coalesce);
  for (const NodeTypeEntry& type : node_types) text += type.name + '\n';
  for (const RelationEntry& each : relations) {
    text += fmt::format("{} {} {}\n{}\n{}\n{} {}\n", each.source_type, each.target_type, each.name,
                        each.roles.weight_attr, each.roles.time_attr, each.roles.times_of_nodes,
                        each.roles.times_are_dates);
  }
  for (const ArrayEntry& each : arrays) {
    if (!each.is_attribute() && each.name != protocol::kIdOffsets) continue;
    text += fmt::format("{} {} {}\n{} {} {}\n", static_cast<int>(each.domain), each.owner,
                        each.name, each.dtype, each.stored_as,
                        fmt::join(std::span(each.shape).subspan(each.shape.empty() ? 0 : 1), " "));
  }
  return digest_of(std::as_bytes(std::span(text)))[0] | 1;
}

std::uint64_t GraphManifest::host_bytes() const {
  std::uint64_t bytes = 0;
  for (const ArrayEntry& array : arrays) bytes += kernels::round_up(array.bytes, kPageBytes);
  return bytes;
}

std::uint64_t GraphManifest::stored_nodes(std::uint32_t type) const {
  return part ? node_types[type].held_nodes : node_types[type].num_nodes;
}

std::uint64_t GraphManifest::stored_edges(std::uint32_t relation) const {
  return part ? relations[relation].held_edges : relations[relation].num_edges;
}

std::uint64_t GraphManifest::stored_rows(const ArrayEntry& attribute) const {
  if (!part) return attribute.shape[0];
  if (attribute.domain == Domain::node) return node_types[attribute.owner].held_nodes;
  return kernels::dealt_to(part->rank, part->ranks, part->replicas,
                           relations[attribute.owner].input_edges);
}

std::vector<std::uint64_t> first_nodes(const std::vector<NodeTypeEntry>& types) {
  std::vector<std::uint64_t> firsts{0};
  for (const NodeTypeEntry& type : types) firsts.push_back(firsts.back() + type.num_nodes);
  return firsts;
}

void add_topology_arrays(GraphManifest& manifest, const std::vector<RelationForm>& forms,
                         bool ranges) {
  for (std::uint32_t i = 0; i < forms.size(); ++i) add_relation_arrays(manifest, i, forms[i]);
  if (!manifest.part) return;
  const std::uint32_t ranks = manifest.part->ranks;
  for (std::uint32_t i = 0; i < manifest.node_types.size(); ++i) {
    const NodeTypeEntry type = manifest.node_types[i];
    add_array<std::uint32_t>(manifest, protocol::kHeldNodes, type.held_nodes, i, Domain::node);
    add_array<std::uint32_t>(manifest, protocol::kHeld, (type.num_nodes + 31) / 32 * 2, i,
                             Domain::node);
    if (ranges) add_array<std::uint32_t>(manifest, protocol::kRangeEnds, ranks, i, Domain::node);
    if (!ranges)
      add_array<std::uint8_t>(manifest, protocol::kOwners, type.num_nodes, i, Domain::node);
  }
  add_array<std::uint64_t>(manifest, protocol::kShares,
                           ranks * sizeof(Share) / sizeof(std::uint64_t), 0);
}

std::vector<std::byte> encode(const GraphManifest& manifest, const UpdateTrail& trail) {
  flatbuffers::FlatBufferBuilder out;
  std::vector<flatbuffers::Offset<stored::NodeType>> types(manifest.node_types.size());
  std::ranges::transform(manifest.node_types, types.begin(), [&](const NodeTypeEntry& type) {
    return stored::CreateNodeTypeDirect(out, type.name.c_str(), type.num_nodes, type.held_nodes);
  });
  std::vector<flatbuffers::Offset<stored::Relation>> relations(manifest.relations.size());
  std::ranges::transform(manifest.relations, relations.begin(), [&](const RelationEntry& each) {
    return stored::CreateRelationDirect(
        out, each.name.c_str(), each.source_type, each.target_type, each.num_edges,
        each.max_in_degree, each.roles.weight_attr.c_str(), each.roles.time_attr.c_str(),
        each.roles.times_of_nodes, each.roles.times_are_dates, each.input_edges, each.held_edges);
  });
  std::vector<flatbuffers::Offset<stored::Array>> arrays(manifest.arrays.size());
  std::ranges::transform(manifest.arrays, arrays.begin(), [&](const ArrayEntry& each) {
    return stored::CreateArrayDirect(out, each.name.c_str(), static_cast<std::uint8_t>(each.domain),
                                     each.owner, each.dtype.c_str(), &each.shape, 0, each.bytes,
                                     each.digest[0], each.digest[1],
                                     each.stored_as.empty() ? nullptr : each.stored_as.c_str(),
                                     each.largest_error, each.first_row);
  });
  flatbuffers::Offset<stored::Part> part;
  if (const auto& given = manifest.part) {
    part = stored::CreatePartDirect(out, given->rank, given->ranks, given->layout,
                                    given->method.c_str(), given->replicas);
  }
  flatbuffers::Offset<stored::EdgeOptions> options;
  if (const auto& given = manifest.edge_options)
    options =
        stored::CreateEdgeOptions(out, given->undirected, given->coalesce, given->are_inferred);
  out.Finish(stored::CreateManifestDirect(out, manifest.content[0], manifest.content[1], &types,
                                          &relations, &arrays, part, manifest.loaded_by, options,
                                          manifest.updates, &trail.recent, trail.log));
  const auto bytes = std::as_bytes(std::span(out.GetBufferPointer(), out.GetSize()));
  return {bytes.begin(), bytes.end()};
}

GraphManifest decode_manifest(std::span<const std::byte> bytes) {
  // Copied, because a peer's message may start at any address.
  const std::vector<std::byte> aligned(bytes.begin(), bytes.end());
  const auto* const data = reinterpret_cast<const std::uint8_t*>(aligned.data());
  flatbuffers::Verifier verifier(data, bytes.size());
  require_sound(stored::VerifyManifestBuffer(verifier), "its manifest is damaged");
  const stored::Manifest& given = *stored::GetManifest(data);

  GraphManifest manifest{.content = {given.content_high(), given.content_low()},
                         .loaded_by = given.loaded_by(),
                         .updates = given.updates()};
  if (const stored::EdgeOptions* const options = given.edge_options())
    manifest.edge_options = {options->undirected(), options->coalesce(), options->are_inferred()};
  std::uint64_t nodes = 0;
  for (const stored::NodeType* type : *given.node_types()) {
    require_sound(
        type->num_nodes() <= protocol::kMaxNodes - nodes && type->held_nodes() <= type->num_nodes(),
        "it counts too many nodes");
    nodes += type->num_nodes();
    manifest.node_types.push_back({type->name()->str(), type->num_nodes(), type->held_nodes()});
  }
  for (const stored::Relation* each : *given.relations()) {
    require_sound(std::max(each->source_type(), each->target_type()) < manifest.node_types.size(),
                  "a relation names an unknown node type");
    manifest.relations.push_back(
        {each->name()->str(),
         each->source_type(),
         each->target_type(),
         each->num_edges(),
         each->max_in_degree(),
         {flatbuffers::GetString(each->weight_attr()), flatbuffers::GetString(each->time_attr()),
          each->times_of_nodes(), each->times_are_dates()},
         each->input_edges(),
         each->held_edges()});
  }
  std::uint64_t bytes_left = std::uint64_t{1} << 60;  // So that no sum of the sizes wraps.
  for (const stored::Array* each : *given.arrays()) {
    require_sound(each->bytes() <= bytes_left, "its arrays are impossibly large");
    bytes_left -= each->bytes();
    require_sound(each->domain() <= static_cast<std::uint8_t>(Domain::edge),
                  "an array has no owner");
    manifest.arrays.push_back({each->name()->str(),
                               static_cast<Domain>(each->domain()),
                               each->owner(),
                               each->dtype()->str(),
                               protocol::copy_of(each->shape()),
                               each->bytes(),
                               {each->digest_high(), each->digest_low()},
                               flatbuffers::GetString(each->stored_as()),
                               each->largest_error(),
                               each->first_row()});
  }
  if (const stored::Part* const part = given.part()) {
    require_sound(part->rank() < part->ranks() && part->ranks() <= kernels::kMaxRanks &&
                      part->replicas() - 1 < part->ranks(),
                  "it is no part of a graph");
    manifest.part = {part->rank(), part->ranks(), part->layout(), part->method()->str(),
                     part->replicas()};
  }
  require_sound(!manifest.relations.empty(), "it has no relation");
  check_array_sizes(manifest);
  return manifest;
}

}  // namespace hopd::daemon
