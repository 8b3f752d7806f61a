#pragma once

#include "daemon/load/load_target.h"
#include "libclient/protocol/content_hash.h"

namespace hopd::daemon {

// One client's load, checked piece by piece on its way to a transaction. Each step throws
// hopd::Error if the pieces are not those of the plan, after which the load is of no use.
class Load {
 public:
  Load(LoadPlan plan, std::uint64_t num_copied, std::uint32_t ranks,
       std::unique_ptr<LoadTransaction> transaction, shm::Budget& budget);

  const LoadPlan& plan() const { return plan_; }
  void forbid_overwrite() { plan_.overwrite = false; }

  // Call these in this order. The edges come twice: to be counted, and then to be placed.
  void add_book(std::span<const std::uint8_t> owners, NodeSpan copied);
  void add_edges(std::uint32_t relation, NodeSpan sources, NodeSpan targets, PieceValues values);
  void add_array_bytes(std::size_t array, std::span<const std::uint8_t> bytes);
  void add_rows(std::size_t array, NodeSpan nodes, std::span<const std::uint8_t> rows);
  GraphPtr commit();

 private:
  std::uint64_t num_owners() const;
  void open_once_counted();
  void check_values(const EdgePiece& piece) const;

  LoadPlan plan_;
  std::uint64_t num_copied_;
  std::uint32_t ranks_;
  shm::Reservation counter_memory_;
  EdgeCounters counters_;
  protocol::ContentHash hash_;
  std::unique_ptr<LoadTransaction> transaction_;
  GraphWriter* writer_ = nullptr;
  std::size_t current_array_ = 0;
  std::vector<std::uint64_t> array_bytes_;
  std::map<std::size_t, std::vector<bool>> has_row_;  // For the arrays that come by node.
};

}  // namespace hopd::daemon
