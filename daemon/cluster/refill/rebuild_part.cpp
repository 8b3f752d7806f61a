#include "daemon/cluster/refill/rebuild_part.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "daemon/cluster/refill/rows_by_id.h"
#include "daemon/graph/verify.h"
#include "daemon/graph/views.h"

namespace hopd::daemon {
namespace {

using kernels::NodeId;

class PartRebuilder {
 public:
  PartRebuilder(Rank rank, const PartSources& sources)
      : sources_(sources), any_(*sources.begin()->second), manifest_(any_.manifest()) {
    PartEntry part = manifest_.part.value_or(PartEntry{});
    part.rank = rank;
    manifest_.part = part;
    ring_ = {.rank = rank, .ranks = part.ranks, .replicas = part.replicas};
  }

  GraphArrays build(shm::Budget& budget) {
    for (std::uint32_t i = 0; i < manifest_.node_types.size(); ++i) find_held_nodes(i);
    std::vector<RelationForm> forms;
    forms.reserve(manifest_.relations.size());
    for (std::uint32_t i = 0; i < manifest_.relations.size(); ++i) forms.push_back(find_offsets(i));
    list_arrays(forms);
    GraphArrays arrays(manifest_, budget);
    const std::vector<ArrayEntry>& entries = arrays.manifest().arrays;
    for (const ArrayEntry& entry : entries) fill_index(arrays, entry);
    for (const ArrayEntry& entry : entries) {
      if (RowsById::suits(entry) && !is_kept_index(entry)) fill_rows(arrays, entry);
    }
    verify_graph(arrays);
    arrays.seal();
    return arrays;
  }

 private:
  struct HeldNodes {
    std::vector<NodeId> nodes;
    std::vector<std::uint8_t> parts;  // Whose source has each. Any source has a copied node.
  };

  static bool is_kept_index(const ArrayEntry& entry) {
    return entry.name.starts_with(protocol::kKeptPrefix);
  }

  bool any_source_has(const ArrayEntry& like, std::string_view name) const {
    return std::ranges::any_of(
        sources_, [&](const auto& each) { return each.second->find(like, name) != nullptr; });
  }

  void find_held_nodes(std::uint32_t type) {
    const auto owners = any_.read<std::uint8_t>(protocol::kOwners, Domain::node, type);
    const auto ends = any_.read<NodeId>(protocol::kRangeEnds, Domain::node, type);
    const auto copied = any_.read<NodeId>(protocol::kCopied, Domain::node, type);
    kernels::PartIndex book = ring_;
    book.owners = owners.empty() ? nullptr : owners.data();
    book.range_ends = ends.data();
    HeldNodes& held = held_.emplace_back();
    auto next_copied = copied.begin();
    for (NodeId node = 0; node < manifest_.node_types[type].num_nodes; ++node) {
      const bool is_copied = next_copied != copied.end() && *next_copied == node;
      if (is_copied) ++next_copied;
      const Rank owner = book.owner(node);
      if (!is_copied && !book.holds(owner)) continue;
      held.nodes.push_back(node);
      held.parts.push_back(static_cast<std::uint8_t>(book.holds(owner) ? owner : book.rank));
    }
    manifest_.node_types[type].held_nodes = held.nodes.size();
  }

  RelationForm find_offsets(std::uint32_t relation) {
    const auto degrees = any_.read<std::uint8_t>(protocol::kDegrees, Domain::edge, relation);
    const auto hubs = any_.read<kernels::Hub>(protocol::kHubs, Domain::edge, relation);
    const kernels::PartIndex book{.degrees = degrees.data(),
                                  .hubs = hubs.data(),
                                  .num_hubs = static_cast<std::uint32_t>(hubs.size())};
    std::vector<std::uint64_t>& offsets = offsets_.emplace_back(1, 0);
    for (const NodeId node : held_[manifest_.relations[relation].target_type].nodes)
      offsets.push_back(offsets.back() + book.degree(node));
    manifest_.relations[relation].held_edges = offsets.back();
    return {any_source_has({.domain = Domain::edge, .owner = relation}, protocol::kEdgeIds),
            hubs.size()};
  }

  // The other arrays keep their order, since ranks name an attribute by its place.
  void list_arrays(const std::vector<RelationForm>& forms) {
    manifest_.arrays.clear();
    add_topology_arrays(manifest_, forms,
                        any_.manifest().find(protocol::kOwners, Domain::node) == nullptr);
    for (ArrayEntry entry : any_.manifest().arrays) {
      if (is_kept_index(entry) || entry.name == protocol::kFirstEdgeIds ||
          manifest_.find(entry.name, entry.domain, entry.owner) != nullptr) {
        continue;
      }
      if (entry.is_attribute()) entry.bytes = count_rows(entry) * entry.row_bytes();
      manifest_.arrays.push_back(std::move(entry));
    }
  }

  // If the sources leave out the rows of removed edges, so does this rank. It then lists an index.
  std::uint64_t count_rows(const ArrayEntry& attribute) {
    const std::uint64_t rows = manifest_.stored_rows(attribute);
    ArrayEntry index{std::string(protocol::kKeptPrefix) + attribute.name, attribute.domain,
                     attribute.owner, "uint64"};
    if (rows == 0 || !any_source_has(index, index.name)) return rows;
    std::vector<kernels::KeptWord>& words = kept_[{index.name, index.owner}];
    words.resize(kernels::divide_up<std::uint64_t>(rows, 64));
    const auto keep = [&](std::uint64_t id) {
      const std::uint64_t row = ring_.dealt_below(id);
      words[row / 64].bits |= std::uint64_t{1} << (row % 64);
    };
    for (const auto& [part, source] : sources_) {
      if (source->find(index) == nullptr) {
        for_each_id(index, part, keep);
        continue;
      }
      read(
          index, index, part, [](std::uint64_t /*id*/) { return 1; },
          [&](std::uint64_t id, std::span<const std::byte> flag) {
            if (flag[0] != std::byte{0}) keep(id);
          });
    }
    std::uint64_t kept = 0;
    for (kernels::KeptWord& word : words)
      word.kept_before = std::exchange(kept, kept + std::popcount(word.bits));
    index.shape = {2 * words.size()};
    index.bytes = words.size() * sizeof(kernels::KeptWord);
    manifest_.arrays.push_back(std::move(index));
    return kept + 1;
  }

  // Fills an array that was computed above, or that is the same on every rank.
  void fill_index(const GraphArrays& arrays, const ArrayEntry& entry) const {
    Array& array = arrays.at(arrays.manifest().index_of(entry));
    const auto write = [&](const auto& values) {
      array.write(0, std::as_bytes(std::span(values)));
    };
    if (entry.name == protocol::kOffsets) return write(offsets_[entry.owner]);
    if (entry.name == protocol::kHeldNodes) return write(held_[entry.owner].nodes);
    if (entry.name == protocol::kHeld)
      return write(
          index_of_held(held_[entry.owner].nodes, manifest_.node_types[entry.owner].num_nodes));
    if (is_kept_index(entry)) return write(kept_.at({entry.name, entry.owner}));
    if (!RowsById::suits(entry)) any_.copy(entry, array);
  }

  void fill_rows(const GraphArrays& arrays, const ArrayEntry& entry) const {
    if (entry.bytes == 0) return;
    const RowsById own(arrays, entry);
    const ArrayEntry* const index = arrays.manifest().kept_rows_of(entry);
    const auto is_kept = [flags = index != nullptr ? std::optional(RowsById(arrays, *index))
                                                   : std::nullopt](std::uint64_t id) {
      return !flags || flags->at(id)[0] != std::byte{0};
    };
    for (const auto& [part, source] : sources_) {
      if (source->find(entry) == nullptr && entry.name == protocol::kEdgeIds) {
        number_edges(entry, part, own);
        continue;
      }
      read(
          entry, entry, part, [&](std::uint64_t id) { return is_kept(id) ? own.at(id).size() : 0; },
          [&](std::uint64_t id, std::span<const std::byte> bytes) {
            std::ranges::copy(bytes, own.at(id).begin());
          });
    }
  }

  // For a source that has only each column's first id.
  void number_edges(const ArrayEntry& entry, Rank part, const RowsById& own) const {
    const ArrayEntry firsts{std::string(protocol::kFirstEdgeIds), entry.domain, entry.owner};
    read(
        entry, firsts, part, [](std::uint64_t /*id*/) { return sizeof(std::uint64_t); },
        [&](std::uint64_t node, std::span<const std::byte> bytes) {
          std::uint64_t first = 0;
          std::memcpy(&first, bytes.data(), sizeof first);
          const std::span column = own.at(node);
          auto* const ids = reinterpret_cast<std::uint64_t*>(column.data());
          std::iota(ids, ids + column.size() / sizeof first, first);
        });
  }

  // Calls visit(id) for each of the array's nodes or edges that the source of `part` is to supply.
  template <class Visit>
  void for_each_id(const ArrayEntry& entry, Rank part, Visit visit) const {
    const bool of_relation = entry.domain == Domain::edge;
    if (of_relation && (entry.is_attribute() || is_kept_index(entry))) {
      const std::uint64_t end = manifest_.relations[entry.owner].input_edges;
      for (std::uint64_t id = part; id < end; id += ring_.ranks) visit(id);
      return;
    }
    const HeldNodes& held =
        held_[of_relation ? manifest_.relations[entry.owner].target_type : entry.owner];
    for (std::size_t i = 0; i < held.nodes.size(); ++i) {
      if (held.parts[i] == part) visit(held.nodes[i]);
    }
  }

  // Calls take(id, bytes) with what `from` has for each id of `entry`, unless size_of(id) is 0.
  template <class SizeOf, class Take>
  void read(const ArrayEntry& entry, const ArrayEntry& from, Rank part, SizeOf size_of,
            Take take) const {
    std::vector<std::uint64_t> ids;
    std::uint64_t total = 0;
    const auto flush = [&] {
      std::vector<std::byte> bytes(std::exchange(total, 0));
      sources_.at(part)->read(from, ids, bytes);
      std::span<const std::byte> rest = bytes;
      for (const std::uint64_t id : std::exchange(ids, {})) {
        take(id, rest.first(size_of(id)));
        rest = rest.subspan(size_of(id));
      }
    };
    for_each_id(entry, part, [&](std::uint64_t id) {
      const std::uint64_t size = size_of(id);
      if (size == 0) return;
      if (total + size > kMaxPayload || ids.size() == kMaxPayload / sizeof id) flush();
      ids.push_back(id);
      total += size;
    });
    flush();
  }

  const PartSources& sources_;
  const PeerGraph& any_;
  GraphManifest manifest_;
  kernels::PartIndex ring_{};                        // It knows only which parts this rank holds.
  std::vector<HeldNodes> held_;                      // By node type.
  std::vector<std::vector<std::uint64_t>> offsets_;  // By relation.
  std::map<std::pair<std::string, std::uint32_t>, std::vector<kernels::KeptWord>> kept_;
};

}  // namespace

GraphArrays rebuild_part(Rank rank, const PartSources& sources, shm::Budget& budget) {
  return PartRebuilder(rank, sources).build(budget);
}

}  // namespace hopd::daemon
