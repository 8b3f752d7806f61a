#pragma once

#include <map>
#include <mutex>

#include "daemon/device/hardware.h"
#include "kernels/plan/graph_view.h"
#include "kernels/rules/walk.h"

namespace hopd::daemon {

// What node2vec searches in. Few graphs are ever walked so, and each relation's are therefore made
// for its first such walk. They count as the graph's memory. It borrows its arguments.
class SortedHubCache {
 public:
  SortedHubCache(const kernels::GraphView& on_host, Hardware& hardware)
      : on_host_(on_host), hardware_(hardware) {}

  // Any thread may call it, and may wait for the sorting. Without room for them, it gives none.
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
