// Checks one relation's edges and narrows them for the wire, in pieces. Throws hopd::Error.
#pragma once

#include <functional>

#include "libclient/src/upload/edge_values.h"

namespace hopd::detail {

class EdgesToSend {
 public:
  enum class Fields : std::uint8_t { targets, ends, all };

  // `num_nodes` is borrowed, and holds each type's count once that is known. `on_read` is called
  // with each piece's count of edges.
  EdgesToSend(const GraphToSend& graph, std::uint32_t relation, bool undirected,
              std::span<const std::optional<std::uint64_t>> num_nodes,
              std::function<void(std::size_t)> on_read);

  bool is_undirected() const { return undirected_; }
  const EdgeValues& values() const { return values_; }

  std::unique_ptr<wire::RelationT> describe() const;

  // Marks the repeated edges, which later pieces leave out.
  void find_repeats();

  void for_each_piece(Fields fields, const std::function<void(wire::LoadEdgesT)>& use) const;

 private:
  wire::LoadEdgesT piece_at(Fields fields, std::size_t begin, std::size_t count) const;

  const RelationToSend& edges_;
  std::uint32_t relation_;
  bool undirected_;
  bool times_are_dates_;
  EdgeValues values_;
  std::span<const std::optional<std::uint64_t>> num_nodes_;
  std::function<void(std::size_t)> on_read_;
  std::vector<bool> repeats_;
};

}  // namespace hopd::detail
