#pragma once

#include <string_view>

#include "libclient/import/graph/graph_file.h"
#include "libclient/import/graph/read_options.h"
#include "libclient/import/text/id_table.h"

namespace hopd::import {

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
  bool wants_estimate() const { return !has_estimated_ && size() >= kEnoughToTellBy; }

  std::size_t size() const { return file_.sources.size(); }
  bool has_text_ids() const { return has_text_ids_; }

  GraphFile finish() &&;

 private:
  static constexpr std::size_t kEnoughToTellBy = 100'000;

  std::optional<std::uint32_t> number_in(std::string_view id);
  void check_may_map(std::string_view id) const;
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
