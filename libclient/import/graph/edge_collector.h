#pragma once

#include <string_view>

#include "libclient/import/graph/graph_file.h"
#include "libclient/import/graph/read_options.h"
#include "libclient/import/text/id_table.h"

namespace hopd::import {

// Ids are kept as node numbers only if the largest is below this multiple of the node count.
inline constexpr std::uint64_t kMostSparse = 16;
std::string why_sparse(std::uint64_t largest);  // For NodeFile::why_mapped.

// Gathers edges in 8 bytes each, and decides whether their ids are kept as node numbers or mapped
// to new ones. Mapping starts at the first id that is no valid node number. Throws Fault.
class EdgeCollector {
 public:
  // `unit` is what the format counts: "line" or "edge".
  EdgeCollector(const ReadOptions& options, const char* unit);

  // `place` is the edge's position in the file, counted in `unit`.
  void add(std::string_view source, std::string_view target, std::uint64_t place);
  void add(std::uint32_t source, std::uint32_t target) {
    largest_ = std::max({largest_, source, target});
    if (largest_ >= id_bound_ || file_.sources.size() >= limits_.edges) refuse_to_add();
    file_.sources.push_back(mapping_ ? index_of(source) : source);
    file_.targets.push_back(mapping_ ? index_of(target) : target);
  }

  // Adds a node, whether or not it has an edge.
  void add_node(std::string_view id, std::uint64_t place);

  // Reserves room for all edges, estimated from the fraction of the input that has been read.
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
  std::vector<std::size_t> node_rows_;  // The placeholder self-loops that add_node added.
  std::uint32_t largest_ = 0;
  bool has_estimated_ = false;
  bool mapping_ = false;
  bool has_text_ids_ = false;
  bool has_float_ids_ = false;  // Some id such as 1.0 was read as 1.
  std::string reason_to_map_;
  IdTable<std::string> table_;
};

// Fills `holes` with the node numbers that the file never names, if its one type kept its ids.
void find_holes(GraphFile& graph);

}  // namespace hopd::import
