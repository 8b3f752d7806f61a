#pragma once

#include <deque>
#include <functional>

#include "libclient/src/graph/graph_handle.h"

namespace hopd::detail {

// Keeps requests in flight for a window of the coming batches. It refills a burst or half a window
// at a time, which the daemon samples while the caller works through the rest.
class ReadAhead {
 public:
  // Builds a batch's request. It is called again whenever the request must be resent.
  using MakeCall = std::function<std::shared_ptr<Call>(bool ahead)>;

  ReadAhead(std::shared_ptr<GraphHandle> graph, std::optional<std::size_t> batch_limit,
            std::optional<std::size_t> byte_limit);

  std::size_t size() const { return planned_.size(); }

  // How many more batches the window has room for.
  std::size_t room() const { return window_ - std::min(window_, size()); }

  void push(MakeCall make_call) { planned_.push_back(std::move(make_call)); }

  // Needs size() > 0. If it throws, the batch stays first.
  Batch pop();

 private:
  Batch take_first();
  bool is_refill_due() const;
  void refill();
  void widen_window(std::uint64_t batch_bytes, std::uint64_t usual_byte_limit);

  std::shared_ptr<GraphHandle> graph_;
  std::optional<std::size_t> batch_limit_;
  std::optional<std::size_t> byte_limit_;
  std::shared_ptr<const wire::WelcomeT> daemon_;
  std::size_t window_ = 1;  // Until the first batch shows how large they are.
  std::uint64_t largest_batch_ = 1;
  std::size_t group_ = 1;
  std::size_t last_group_ = 0;  // How many were asked for at the last refill.
  std::size_t delivered_ = 0;
  std::deque<MakeCall> planned_;
  std::deque<std::shared_ptr<Call>> asked_;  // The calls for the first few of `planned_`.
};

}  // namespace hopd::detail
