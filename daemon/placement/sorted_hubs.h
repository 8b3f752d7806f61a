#pragma once

#include <map>
#include <mutex>

#include "daemon/device/hardware.h"
#include "kernels/plan/graph_view.h"
#include "kernels/rules/walk.h"

namespace hopd::daemon {

// Sorted copies of the longest columns, for node2vec's searches. Few graphs need them, so a
// relation's first such walk makes them. They count as graph memory. The arguments are borrowed.
class SortedHubCache {
 public:
  SortedHubCache(const kernels::GraphView& on_host, Hardware& hardware)
      : on_host_(on_host), hardware_(hardware) {}

  // Any thread may call this, and may wait for the sort. The result is empty if memory is short.
  kernels::SortedHubs on(std::size_t device, std::uint32_t relation);

 private:
  struct Placed {
    kernels::SortedHubs view;
    std::shared_ptr<void> owner;
  };

  Placed place(Device& device, const kernels::CscView& relation);

  const kernels::GraphView& on_host_;
  Hardware& hardware_;
  std::mutex mutex_;
  std::map<std::pair<std::size_t, std::uint32_t>, Placed> placed_;
};

}  // namespace hopd::daemon
