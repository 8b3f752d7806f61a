#pragma once

#include <deque>

#include "libclient/src/epoch.h"
#include "libclient/src/requests.h"

namespace hopd::detail {

// Keeps a window of an epoch's batches asked for. It refills a burst, or half a window, at a time,
// which the daemon samples while the caller works through the rest.
class ReadAhead {
 public:
  ReadAhead(std::shared_ptr<GraphHandle> graph, std::unique_ptr<Requests> requests,
            const SampleOptions& sample, const StreamOptions& stream);

  const Epoch& epoch() const { return epoch_; }
  std::size_t position() const { return delivered_; }
  std::optional<Batch> next();

 private:
  Batch take_next();
  void refill();
  void widen_window(std::uint64_t batch_bytes);

  std::shared_ptr<GraphHandle> graph_;
  std::unique_ptr<Requests> requests_;
  Epoch epoch_;
  std::optional<std::size_t> batch_limit_;
  std::size_t byte_limit_;
  std::shared_ptr<const wire::WelcomeT> daemon_;
  std::size_t window_ = 1;  // Until the first batch shows how large they are.
  std::uint64_t largest_batch_ = 1;
  std::size_t group_ = 1;
  std::size_t first_batch_;
  std::size_t delivered_;
  std::deque<std::shared_ptr<Call>> asked_;
};

}  // namespace hopd::detail
