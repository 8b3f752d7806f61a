#pragma once

#include <string_view>

#include "libclient/import/edge_file.h"

namespace hopd::import {

// Numbers distinct texts in order of first appearance.
class IdTable {
 public:
  std::uint32_t index_of(std::string_view id);
  std::vector<std::string> take_ids() { return std::move(ids_); }

 private:
  std::uint32_t& slot_for(std::string_view id);

  std::vector<std::string> ids_;
  std::vector<std::uint32_t> slots_;  // Open addressing; half the memory of a node-based map.
};

// Gathers edges in 8 bytes each, and decides whether their ids are kept or mapped. Ids stay numbers
// until one cannot. Throws Fault.
class EdgeCollector {
 public:
  // `unit` is what the format counts: "line" or "edge".
  EdgeCollector(IdPolicy policy, std::optional<std::uint64_t> num_nodes, const char* unit);

  // `place` is where the edge stands, in that unit.
  void add(std::string_view source, std::string_view target, std::uint64_t place);
  void add(std::uint32_t source, std::uint32_t target);

  bool has_text_ids() const { return has_text_ids_; }

  EdgeFile finish(std::vector<std::string> notes) &&;

 private:
  std::optional<std::uint32_t> number_in(std::string_view id);
  void check_may_map(std::string_view id) const;
  std::uint32_t index_of(std::string_view id);
  std::uint32_t index_of(std::uint32_t number);
  void start_mapping(std::string reason);
  bool numbers_are_dense() const;

  IdPolicy policy_;
  std::optional<std::uint64_t> num_nodes_;
  const char* unit_;
  EdgeFile file_;
  std::uint32_t largest_ = 0;
  bool mapping_ = false;
  bool has_text_ids_ = false;
  bool has_float_ids_ = false;  // Such as 1.0, read as 1.
  std::string reason_to_map_;
  IdTable table_;
};

}  // namespace hopd::import
