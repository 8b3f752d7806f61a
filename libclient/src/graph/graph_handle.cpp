#include "libclient/src/graph/graph_handle.h"

#include "libclient/src/transport/errors.h"

namespace hopd::detail {

std::unique_ptr<wire::GraphRefT> GraphHandle::reference() const {
  auto reference = std::make_unique<wire::GraphRefT>();
  reference->handle = number_.get();
  reference->name = info_->name;
  reference->version = info_->version;
  return reference;
}

// The lock is not held while the daemon is awaited, since a wait may run the caller's code.
std::shared_ptr<const SharedGraph> GraphHandle::shared(Mapping mapping) {
  const auto map = [](const shm::Descriptor& descriptor, shm::Access access) {
    return reporting_errors(
        [&] { return std::make_shared<const SharedGraph>(shm::Segment::map(descriptor, access)); });
  };
  std::unique_lock lock(mutex_);
  if (!shared_) {
    lock.unlock();
    wire::FetchT fetch;
    fetch.graph = reference();
    shm::Descriptor descriptor = connection().fetch(std::move(fetch));
    lock.lock();
    if (!shared_) {
      shared_ = map(descriptor, shm::Access::read_only);
      descriptor_ = std::move(descriptor);
    }
  }
  return mapping == Mapping::read_only ? shared_ : map(descriptor_, shm::Access::copy_on_write);
}

std::shared_ptr<const TimeOrder> GraphHandle::time_order(const Graph& graph,
                                                         const NodeTypeInfo& type) {
  std::unique_lock lock(mutex_);
  if (time_orders_.contains(type.name)) return time_orders_[type.name];
  lock.unlock();
  auto order = std::make_shared<const TimeOrder>(graph, type);
  lock.lock();
  return time_orders_[type.name] = std::move(order);
}

std::pair<std::int64_t, std::int64_t> GraphHandle::time_span() {
  const std::shared_ptr<const SharedGraph> graph = shared();
  const std::scoped_lock lock(mutex_);
  if (time_span_) return *time_span_;
  std::pair span(INT64_MAX, INT64_MIN);
  for (std::uint32_t relation = 0; relation < info_->relations.size(); ++relation) {
    for (const std::int64_t time :
         graph->image.array<const std::int64_t>(shm::kTimes, shm::Domain::edge, relation))
      span = {std::min(span.first, time), std::max(span.second, time)};
  }
  return time_span_.emplace(span);
}

}  // namespace hopd::detail
