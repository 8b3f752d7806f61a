#pragma once

#include "daemon/catalog/depot.h"
#include "daemon/cluster/shipper.h"

namespace hopd::daemon {

// Splits a graph into one image for each rank, as its edges pass through. It keeps only a byte or
// two for each node.
class Splitter final : public ImageWriter {
 public:
  // Sends each rank all of its image but the edges and the plan's arrays.
  Splitter(const LoadPlan& plan, const EdgeCounter& counted, Rank ranks, Shipper& shipper);

  void place(const EdgePiece& piece) override;
  void write_array(std::size_t array, std::uint64_t offset,
                   std::span<const std::byte> bytes) override;

  // Sends the rest.
  void finish();

 private:
  struct Part {
    shm::Directory directory;
    std::vector<std::uint64_t> array_bytes;  // Sent so far, of each of the plan's arrays.
    std::vector<std::uint32_t> edges;        // Waiting to be sent.
  };

  void send_rows(Rank rank, std::span<const std::uint64_t> degrees);
  void send_attribute(std::size_t array, std::uint64_t offset, std::span<const std::byte> bytes);
  template <class T>
  void send(Rank rank, std::string_view array, const std::vector<T>& values);
  void send_array(Rank rank, std::size_t array, std::span<const std::byte> bytes);
  void send_edges(Rank rank);

  Shipper& shipper_;
  bool stores_ids_;
  shm::EdgeRoles roles_;
  std::vector<shm::ArrayEntry> plan_arrays_;
  std::vector<std::uint8_t> owners_;
  std::vector<bool> copied_;
  std::vector<shm::Share> shares_;
  std::vector<Part> parts_;
};

}  // namespace hopd::daemon
