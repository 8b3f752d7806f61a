#pragma once

#include <string_view>

#include "libclient/import/graph_file.h"
#include "libclient/import/read_options.h"

namespace hopd::import {

// Numbers distinct ids in order of first appearance.
template <class Id>
class IdTable {
 public:
  using Key = std::conditional_t<std::is_integral_v<Id>, Id, std::string_view>;

  std::uint32_t index_of(Key id) {
    if (2 * ids_.size() >= slots_.size()) {
      slots_.assign(std::max<std::size_t>(2 * slots_.size(), 1024), kFree);
      for (std::uint32_t index = 0; index < ids_.size(); ++index) slot_for(ids_[index]) = index;
    }
    std::uint32_t& slot = slot_for(id);
    if (slot != kFree) return slot;
    ids_.emplace_back(id);
    return slot = static_cast<std::uint32_t>(ids_.size() - 1);
  }

  std::size_t size() const { return ids_.size(); }
  std::vector<Id> take_ids() { return std::move(ids_); }

 private:
  static constexpr std::uint32_t kFree = 0xffffffff;

  std::uint32_t& slot_for(Key id) {
    const std::size_t mask = slots_.size() - 1;
    // A number's own hash is the number.
    std::size_t at = (std::hash<Key>()(id) * 0x9e3779b97f4a7c15 >> 24) & mask;
    while (slots_[at] != kFree && ids_[slots_[at]] != id) at = (at + 1) & mask;
    return slots_[at];
  }

  std::vector<Id> ids_;
  std::vector<std::uint32_t> slots_;  // Open addressing; half the memory of a node-based map.
};

// Kept ids may leave holes, up to this many numbers for each node.
inline constexpr std::uint64_t kMostSparse = 16;
std::string why_sparse(std::uint64_t largest);  // For NodeFile::why_mapped.

// Gathers edges in 8 bytes each, and decides whether their ids are kept or mapped. Ids stay numbers
// until one cannot. Throws Fault.
class EdgeCollector {
 public:
  // `unit` is what the format counts: "line" or "edge".
  EdgeCollector(const ReadOptions& options, const char* unit);

  // `place` is where the edge stands, in that unit.
  void add(std::string_view source, std::string_view target, std::uint64_t place);
  void add(std::uint32_t source, std::uint32_t target) {
    largest_ = std::max({largest_, source, target});
    if (largest_ >= id_bound_ || file_.sources.size() >= limits_.edges) refuse_to_add();
    file_.sources.push_back(mapping_ ? index_of(source) : source);
    file_.targets.push_back(mapping_ ? index_of(target) : target);
  }

  // One that need have no edge.
  void add_node(std::string_view id, std::uint64_t place);

  // Spares copying the edges as they grow, given the share of the input that they have come from.
  void expect_rest(double share_read);

  std::size_t size() const { return file_.sources.size(); }
  bool has_text_ids() const { return has_text_ids_; }

  GraphFile finish() &&;

 private:
  std::optional<std::uint32_t> number_in(std::string_view id);
  void check_may_map(std::string_view id) const;
  std::uint32_t index_of(std::string_view id);
  std::uint32_t index_of(std::uint32_t number);
  void start_mapping(std::string reason);
  void join_whole_floats(std::vector<std::string>& ids);
  bool numbers_are_dense() const;
  void take_out_nodes(NodeFile& nodes);
  [[noreturn]] void refuse_to_add() const;

  IdPolicy policy_;
  std::optional<std::uint64_t> num_nodes_;
  std::uint64_t id_bound_;
  const char* unit_;
  LoadLimits limits_;
  EdgeFile file_;
  std::vector<std::size_t> node_rows_;  // Until the end, a loop stands for each such node.
  std::uint32_t largest_ = 0;
  bool has_estimated_ = false;
  bool mapping_ = false;
  bool has_text_ids_ = false;
  bool has_float_ids_ = false;  // Such as 1.0, read as 1.
  std::string reason_to_map_;
  IdTable<std::string> table_;
};

// The numbers that it does not name, if it has one node type whose ids were kept.
void find_holes(GraphFile& graph);

}  // namespace hopd::import
