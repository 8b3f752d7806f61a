#pragma once

#include <hopd/share.h>

#include "libclient/src/upload/arrays_to_send.h"
#include "libclient/src/upload/edges_to_send.h"

namespace hopd::detail {

// Checks one trainer's share of a graph, and cuts it into pieces. Throws hopd::Error.
class ShareToSend {
 public:
  ShareToSend(const Share& share, const LoadOptions& options);
  ShareToSend(const ShareToSend&) = delete;
  ShareToSend& operator=(const ShareToSend&) = delete;
  ~ShareToSend() = default;

  // Reads the whole share, to check and hash it.
  wire::ShareReportT describe(const std::string& name);

  using Send = std::function<void(wire::LoadShareT)>;
  void send_for_counting(const Send& send) const;
  void send_edges_and_arrays(const Send& send);

 private:
  void match_rows(const RowNodes& given);
  std::vector<std::uint32_t> nodes_of(std::size_t array, std::size_t first,
                                      std::size_t count) const;
  void for_each_piece(std::uint32_t array, const Send& use);
  void show_life() const;

  const LoadOptions& options_;
  GraphToSend graph_;
  std::vector<std::optional<std::uint64_t>> stated_nodes_;
  std::vector<EdgesToSend> relations_;
  std::vector<ArrayToSend> arrays_;
  std::map<std::size_t, IdView> row_nodes_;  // By array.
};

}  // namespace hopd::detail
