#pragma once

#include <deque>

#include "libclient/src/epoch.h"
#include "libclient/src/sampling.h"

namespace hopd::detail {

// Keeps a window of an epoch's batches asked for. It refills half a window at a time: one half is
// sampled as a single burst while the caller works through the other.
class ReadAhead {
 public:
  ReadAhead(std::shared_ptr<GraphHandle> graph, IdView seeds, const SampleOptions& sample,
            const StreamOptions& stream);

  std::size_t batches() const { return epoch_.batches(); }
  std::optional<Batch> next();

 private:
  void refill();
  void adapt_window(const Collected& collected);

  std::shared_ptr<GraphHandle> graph_;
  SampleTemplate requests_;
  Epoch epoch_;
  std::size_t byte_limit_;
  std::size_t widest_window_;
  std::size_t window_ = 1;  // Until the first batch shows how large they are.
  std::uint64_t largest_batch_ = 1;
  std::size_t delivered_ = 0;
  std::deque<std::shared_ptr<Call>> asked_;
};

}  // namespace hopd::detail
