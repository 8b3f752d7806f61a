#include "shm/graph_image.h"

#include <fmt/format.h>
#include <image_generated.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace hopd::shm {
namespace {

static_assert(std::endian::native == std::endian::little, "images are mapped as they are stored");

constexpr std::array<char, 8> kMagic{'h', 'o', 'p', 'd', 'g', 'r', 'p', 'h'};
constexpr std::uint64_t kPage = 4096;
constexpr std::uint32_t kMaxDirectoryBytes = 16 << 20;

struct Header {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t directory_bytes;
  std::uint64_t image_bytes;
  std::uint64_t checksum;  // XXH3 of all that follows the header, seeded with directory_bytes.
};

void require(bool holds, const char* fault) {
  if (!holds) throw ImageError(fault);
}

std::uint64_t whole_pages(std::uint64_t bytes) { return (bytes + kPage - 1) / kPage * kPage; }

Header read_header(std::span<const std::byte> bytes) {
  Header header{};
  require(bytes.size() >= sizeof header, "it is too short to be a graph");
  std::memcpy(&header, bytes.data(), sizeof header);
  return header;
}

std::uint64_t checksum_of(std::span<const std::byte> bytes) {
  return XXH3_64bits_withSeed(bytes.data() + sizeof(Header), bytes.size() - sizeof(Header),
                              read_header(bytes).directory_bytes);
}

flatbuffers::DetachedBuffer encode(const Directory& directory) {
  flatbuffers::FlatBufferBuilder out;
  out.ForceDefaults(true);  // So that the size does not depend on the offsets.
  std::vector<flatbuffers::Offset<image::NodeType>> types(directory.node_types.size());
  std::ranges::transform(directory.node_types, types.begin(), [&](const NodeTypeEntry& type) {
    return image::CreateNodeTypeDirect(out, type.name.c_str(), type.num_nodes, type.held_rows);
  });
  std::vector<flatbuffers::Offset<image::Relation>> relations(directory.relations.size());
  std::ranges::transform(directory.relations, relations.begin(), [&](const RelationEntry& each) {
    return image::CreateRelationDirect(
        out, each.name.c_str(), each.source_type, each.target_type, each.num_edges,
        each.max_in_degree, each.roles.weight_attr.c_str(), each.roles.time_attr.c_str(),
        each.roles.times_of_nodes, each.roles.times_are_dates, each.input_edges, each.held_edges);
  });
  std::vector<flatbuffers::Offset<image::Array>> arrays(directory.arrays.size());
  std::ranges::transform(directory.arrays, arrays.begin(), [&](const ArrayEntry& each) {
    return image::CreateArrayDirect(out, each.name.c_str(), static_cast<std::uint8_t>(each.domain),
                                    each.owner, each.dtype.c_str(), &each.shape, each.offset,
                                    each.bytes);
  });
  flatbuffers::Offset<image::Part> part;
  if (const auto& given = directory.part) {
    part = image::CreatePartDirect(out, given->rank, given->ranks, given->layout,
                                   given->method.c_str());
  }
  out.Finish(image::CreateDirectoryDirect(out, directory.content[0], directory.content[1], &types,
                                          &relations, &arrays, part, directory.loaded_by));
  return out.Release();
}

Directory decode(std::span<const std::byte> bytes) {
  const auto* const data = reinterpret_cast<const std::uint8_t*>(bytes.data());
  flatbuffers::Verifier verifier(data, bytes.size());
  require(image::VerifyDirectoryBuffer(verifier), "its directory is damaged");
  const image::Directory& stored = *image::GetDirectory(data);

  Directory directory{.content = {stored.content_high(), stored.content_low()},
                      .loaded_by = stored.loaded_by()};
  std::uint64_t nodes = 0;
  for (const image::NodeType* type : *stored.node_types()) {
    require(type->num_nodes() <= kMaxNodes - nodes && type->held_rows() <= type->num_nodes(),
            "it counts too many nodes");
    nodes += type->num_nodes();
    directory.node_types.push_back({type->name()->str(), type->num_nodes(), type->held_rows()});
  }
  for (const image::Relation* each : *stored.relations()) {
    require(std::max(each->source_type(), each->target_type()) < directory.node_types.size(),
            "a relation names an unknown node type");
    directory.relations.push_back(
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
  for (const image::Array* each : *stored.arrays()) {
    require(each->domain() <= static_cast<std::uint8_t>(Domain::edge), "an array has no owner");
    // Copied as bytes: the verifier does not promise that a vector's elements are aligned.
    std::vector<std::uint64_t> shape(each->shape()->size());
    std::copy_n(each->shape()->Data(), shape.size() * sizeof(std::uint64_t),
                reinterpret_cast<std::uint8_t*>(shape.data()));
    directory.arrays.push_back({each->name()->str(), static_cast<Domain>(each->domain()),
                                each->owner(), each->dtype()->str(), std::move(shape),
                                each->bytes(), each->offset()});
  }
  if (const image::Part* const part = stored.part()) {
    require(part->rank() < part->ranks(), "it is no part of a graph");
    directory.part = {part->rank(), part->ranks(), part->layout(), part->method()->str()};
  }
  require(!directory.relations.empty(), "it has no relation");
  return directory;
}

template <class T>
void add_array(Directory& directory, std::string_view name, std::uint64_t count,
               std::uint32_t owner, Domain domain = Domain::edge) {
  directory.arrays.push_back({std::string(name),
                              domain,
                              owner,
                              fmt::format("{}int{}", std::is_signed_v<T> ? "" : "u", 8 * sizeof(T)),
                              {count},
                              count * sizeof(T)});
}

std::uint64_t stored_edges(const Directory& directory, std::uint32_t relation) {
  const RelationEntry& entry = directory.relations[relation];
  return directory.part ? entry.held_edges : entry.num_edges;
}

void add_relation_arrays(Directory& directory, std::uint32_t relation, RelationForm form) {
  const NodeTypeEntry targets = directory.node_types[directory.relations[relation].target_type];
  const std::uint64_t columns = directory.part ? targets.held_rows : targets.num_nodes;
  const std::uint64_t edges = stored_edges(directory, relation);
  add_array<std::uint64_t>(directory, kOffsets, columns + 1, relation);
  add_array<std::uint32_t>(directory, kSources, edges, relation);
  if (form.edge_ids) add_array<std::uint64_t>(directory, kEdgeIds, edges, relation);
  const EdgeRoles roles = directory.relations[relation].roles;
  if (roles.has_weights()) {
    add_array<std::uint32_t>(directory, kLogWeights, edges, relation);
    add_array<std::uint64_t>(directory, kWeightSums, edges, relation);
  }
  if (roles.has_times()) add_array<std::int64_t>(directory, kTimes, edges, relation);
  if (!directory.part) return;
  if (!form.edge_ids) add_array<std::uint64_t>(directory, kFirstEdgeIds, columns, relation);
  add_array<std::uint8_t>(directory, kDegrees, targets.num_nodes, relation);
  add_array<std::uint32_t>(directory, kHubs, 2 * form.hubs, relation);
}

// Returns the longest step, if `offsets` climb from 0 to `end`.
std::uint64_t check_offsets(std::span<const std::uint64_t> offsets, std::uint64_t end) {
  require(offsets.front() == 0 && offsets.back() == end, "its offsets do not span their array");
  std::uint64_t longest = 0;
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    require(offsets[i] >= offsets[i - 1], "its offsets are out of order");
    longest = std::max(longest, offsets[i] - offsets[i - 1]);
  }
  return longest;
}

}  // namespace

std::vector<std::uint64_t> first_nodes(const std::vector<NodeTypeEntry>& types) {
  std::vector<std::uint64_t> firsts{0};
  for (const NodeTypeEntry& type : types) firsts.push_back(firsts.back() + type.num_nodes);
  return firsts;
}

void add_topology_arrays(Directory& directory, const std::vector<RelationForm>& forms,
                         bool ranges) {
  for (std::uint32_t i = 0; i < forms.size(); ++i) add_relation_arrays(directory, i, forms[i]);
  if (!directory.part) return;
  const std::uint32_t ranks = directory.part->ranks;
  for (std::uint32_t i = 0; i < directory.node_types.size(); ++i) {
    const NodeTypeEntry type = directory.node_types[i];
    add_array<std::uint32_t>(directory, kRowNodes, type.held_rows, i, Domain::node);
    add_array<std::uint32_t>(directory, kHeld, (type.num_nodes + 31) / 32 * 2, i, Domain::node);
    if (ranges) add_array<std::uint32_t>(directory, kRangeEnds, ranks, i, Domain::node);
    if (!ranges) add_array<std::uint8_t>(directory, kOwners, type.num_nodes, i, Domain::node);
  }
  add_array<std::uint64_t>(directory, kShares, ranks * sizeof(Share) / sizeof(std::uint64_t), 0);
}

std::uint64_t lay_out(Directory& directory) {
  std::uint64_t end = whole_pages(sizeof(Header) + encode(directory).size());
  for (ArrayEntry& array : directory.arrays) {
    array.offset = end;
    end += whole_pages(array.bytes);
  }
  return end;
}

std::vector<std::byte> image_head(const Directory& directory, std::uint64_t image_bytes) {
  const flatbuffers::DetachedBuffer encoded = encode(directory);
  const Header header{kMagic, kImageVersion, static_cast<std::uint32_t>(encoded.size()),
                      image_bytes, 0};
  std::vector<std::byte> head(sizeof header + encoded.size());
  std::memcpy(head.data(), &header, sizeof header);
  std::memcpy(head.data() + sizeof header, encoded.data(), encoded.size());
  return head;
}

GraphImage GraphImage::format(std::span<std::byte> bytes, const Directory& directory) {
  std::ranges::copy(image_head(directory, bytes.size()), bytes.begin());
  return GraphImage(bytes);
}

GraphImage::GraphImage(std::span<std::byte> bytes) : bytes_(bytes) {
  const Header header = read_header(bytes);
  require(header.magic == kMagic && header.version != 0, "it is not a hopd graph");
  if (header.version > kImageVersion) {
    throw NewerImageError(fmt::format("it has format version {}, and this hopd reads up to {}",
                                      header.version, kImageVersion));
  }
  require(header.image_bytes == bytes.size(), "it has been cut short or added to");
  require(header.directory_bytes <=
              std::min<std::size_t>(kMaxDirectoryBytes, bytes.size() - sizeof header),
          "its directory is damaged");
  directory_ = decode(bytes.subspan(sizeof header, header.directory_bytes));
  for (const ArrayEntry& array : directory_.arrays) {
    require(array.offset % kPage == 0 && array.offset <= bytes.size() &&
                array.bytes <= bytes.size() - array.offset,
            "an array lies outside it");
  }
  check_array_sizes();
}

// Lists the arrays that the counts call for, and looks for each.
void GraphImage::check_array_sizes() const {
  Directory wanted{.node_types = directory_.node_types,
                   .relations = directory_.relations,
                   .part = directory_.part};
  std::vector<RelationForm> forms;
  for (std::uint32_t i = 0; i < wanted.relations.size(); ++i) {
    require(stored_edges(wanted, i) <= bytes_.size(), "it counts too many edges");
    forms.push_back({find(kEdgeIds, Domain::edge, i) != nullptr,
                     array<const std::uint64_t>(kHubs, Domain::edge, i).size()});
  }
  add_topology_arrays(wanted, forms, find(kOwners, Domain::node) == nullptr);
  for (const ArrayEntry& each : wanted.arrays) {
    const ArrayEntry* const found = find(each.name, each.domain, each.owner);
    require(found != nullptr && found->dtype == each.dtype && found->bytes == each.bytes,
            "its topology does not match its counts");
  }
  for (std::uint32_t i = 0; i < wanted.node_types.size(); ++i) {
    const ArrayEntry* const offsets = find(kIdOffsets, Domain::node, i);
    const std::uint64_t bytes = (wanted.node_types[i].num_nodes + 1) * sizeof(std::uint64_t);
    require(offsets == nullptr || (offsets->dtype == "uint64" && offsets->bytes == bytes),
            "its id map does not match its node count");
  }
}

const ArrayEntry* GraphImage::find(std::string_view name, Domain domain,
                                   std::uint32_t owner) const {
  const auto found = std::ranges::find_if(directory_.arrays, [&](const ArrayEntry& array) {
    return array.owner == owner && array.domain == domain && array.name == name;
  });
  return found == directory_.arrays.end() ? nullptr : &*found;
}

void GraphImage::finish() const {
  Header header = read_header(bytes_);
  header.checksum = checksum_of(bytes_);
  std::memcpy(bytes_.data(), &header, sizeof header);
}

void GraphImage::verify() const {
  require(read_header(bytes_).checksum == checksum_of(bytes_), "its checksum does not match");
  for (std::uint32_t i = 0; i < directory_.relations.size(); ++i) verify_topology(i);
  for (std::uint32_t i = 0; i < directory_.node_types.size(); ++i) verify_ids(i);
}

void GraphImage::verify_topology(std::uint32_t relation) const {
  const RelationEntry& entry = directory_.relations[relation];
  const std::uint64_t edges = stored_edges(directory_, relation);
  const std::uint64_t longest =
      check_offsets(array<const std::uint64_t>(kOffsets, Domain::edge, relation), edges);
  require(entry.max_in_degree <= kMaxInDegree &&
              (directory_.part ? longest <= entry.max_in_degree : longest == entry.max_in_degree),
          "its largest degree is wrong");
  std::uint32_t highest = 0;
  for (const std::uint32_t source : array<const std::uint32_t>(kSources, Domain::edge, relation)) {
    highest = std::max(highest, source);
  }
  require(edges == 0 || highest < directory_.node_types[entry.source_type].num_nodes,
          "an edge comes from a node that it lacks");
}

void GraphImage::verify_ids(std::uint32_t node_type) const {
  const auto offsets = array<const std::uint64_t>(kIdOffsets, Domain::node, node_type);
  if (offsets.empty()) return;
  check_offsets(offsets, array<const char>(kIdText, Domain::node, node_type).size());
}

}  // namespace hopd::shm
