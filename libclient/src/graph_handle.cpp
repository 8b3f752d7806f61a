#include "libclient/src/graph_handle.h"

#include "libclient/src/errors.h"

namespace hopd::detail {

std::unique_ptr<wire::GraphRefT> GraphHandle::reference() const {
  auto reference = std::make_unique<wire::GraphRefT>();
  reference->handle = number_.get();
  reference->name = info_->name;
  reference->version = info_->version;
  return reference;
}

std::shared_ptr<const SharedGraph> GraphHandle::shared() {
  {
    const std::lock_guard lock(mutex_);
    if (shared_) return shared_;
  }
  wire::FetchT fetch;
  fetch.graph = reference();
  const shm::Descriptor descriptor = connection().fetch(std::move(fetch));
  auto mapped = reporting_errors([&] {
    return std::make_shared<SharedGraph>(shm::Segment::map(descriptor, shm::Access::read_only));
  });
  const std::lock_guard lock(mutex_);
  if (!shared_) shared_ = std::move(mapped);
  return shared_;
}

}  // namespace hopd::detail
