#include "libclient/src/graph/graph_handle.h"

#include "libclient/src/transport/errors.h"

namespace hopd::detail {

Description::Description(const wire::GraphInfoT& given)
    : info(info_from(given)), schema(given.schema), is_temporary(given.temporary) {
  for (const auto& relation : given.relations) {
    earliest = std::min(earliest, relation->earliest);
    latest = std::max(latest, relation->latest);
  }
}

std::shared_ptr<GraphHandle> GraphHandle::open(std::shared_ptr<Connection> connection,
                                               const std::string& name,
                                               std::optional<std::uint64_t> version) {
  HandleNumber number(std::move(connection));
  wire::OpenGraphT open{.handle = number.get(), .name = name};
  open.version = version;
  const wire::ReplyBodyUnion reply = number.connection().ask(std::move(open));
  return std::make_shared<GraphHandle>(std::move(number), expect(reply.AsGraphInfo()));
}

std::unique_ptr<wire::GraphRefT> GraphHandle::reference() const {
  auto reference = std::make_unique<wire::GraphRefT>();
  reference->name = info().name;
  reference->version = info().version;
  if (number_) reference->handle = number_->get();
  if (!number_) reference->newest_with_schema = described_->schema;
  return reference;
}

// A temporary graph's name may be another graph's too.
std::shared_ptr<GraphHandle> GraphHandle::open_newest() {
  const auto newest = open(connection_, info().name,
                           described_->is_temporary ? std::optional(info().version) : std::nullopt);
  note_seen(*newest);
  return newest;
}

std::shared_ptr<GraphHandle> GraphHandle::last_seen() {
  const std::lock_guard lock(mutex_);
  if (!last_seen_) last_seen_ = std::make_shared<GraphHandle>(connection_, described_);
  return last_seen_;
}

void GraphHandle::note_seen(const GraphHandle& newer) {
  auto seen = std::make_shared<GraphHandle>(connection_, newer.described_);
  const std::lock_guard lock(mutex_);
  last_seen_ = std::move(seen);
}

// A daemon that restarts between the two steps has forgotten the first.
shm::Descriptor GraphHandle::fetch(const ArrayKey& key) const {
  for (bool may_retry = true;; may_retry = false) {
    wire::PrepareArrayT prepare;
    prepare.graph = reference();
    prepare.array = std::make_unique<wire::ArraySpecT>();
    std::tie(prepare.array->name, prepare.array->domain, prepare.array->owner) = key;
    const std::uint64_t array =
        expect(connection().ask(std::move(prepare)).AsPreparedArray()).array;
    try {
      return array != 0 ? connection().fetch({.array = array}) : shm::Descriptor();
    } catch (const Error& error) {
      if (!may_retry || error.code() != ErrorCode::daemon_unavailable) throw;
    }
  }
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
  shm::Descriptor descriptor = fetch(key);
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

}  // namespace hopd::detail
