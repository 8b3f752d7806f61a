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
SharedArray<std::byte> GraphHandle::map(const ArrayKey& key, Mapping mapping) {
  // A graph may have thousands of arrays, and a trainer may open few more files than that.
  constexpr std::size_t kMostDescriptors = 64;
  const auto map_as = [](const shm::Descriptor& descriptor, shm::Access access) {
    if (!descriptor) return SharedArray<std::byte>();
    const shm::Segment segment =
        reporting_errors([&] { return shm::Segment::map(descriptor, access); });
    return SharedArray<std::byte>{segment.bytes(), segment.mapping()};
  };
  std::unique_lock lock(mutex_);
  if (const auto known = arrays_.find(key); known != arrays_.end()) {
    const auto& [read_only, descriptor] = known->second;
    if (mapping == Mapping::read_only || read_only.values.empty()) return read_only;
    if (descriptor) return map_as(descriptor, shm::Access::copy_on_write);
  }
  lock.unlock();
  wire::FetchT fetch;
  fetch.graph = reference();
  fetch.array = std::make_unique<wire::ArraySpecT>();
  std::tie(fetch.array->name, fetch.array->domain, fetch.array->owner) = key;
  shm::Descriptor descriptor = connection().fetch(std::move(fetch));
  lock.lock();
  MappedArray& mapped =
      arrays_.try_emplace(key, MappedArray{map_as(descriptor, shm::Access::read_only)})
          .first->second;
  SharedArray<std::byte> result = mapping == Mapping::read_only
                                      ? mapped.read_only
                                      : map_as(descriptor, shm::Access::copy_on_write);
  if (arrays_.size() <= kMostDescriptors) mapped.descriptor = std::move(descriptor);
  return result;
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
  std::unique_lock lock(mutex_);
  if (time_span_) return *time_span_;
  lock.unlock();
  std::pair span(INT64_MAX, INT64_MIN);
  for (std::uint32_t relation = 0; relation < info_->relations.size(); ++relation) {
    if (!info_->relations[relation].has_times) continue;
    const auto times = array<std::int64_t>(protocol::kTimes, wire::Domain::edge, relation);
    for (const std::int64_t time : times.values)
      span = {std::min(span.first, time), std::max(span.second, time)};
  }
  lock.lock();
  return time_span_.emplace(span);
}

}  // namespace hopd::detail
