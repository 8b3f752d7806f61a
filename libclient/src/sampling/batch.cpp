#include <hopd/batch.h>

#include <algorithm>

#include "libclient/src/graph/graph_handle.h"
#include "libclient/src/sampling/answers.h"
#include "libclient/src/transport/errors.h"
#include "libclient/src/transport/lease.h"

namespace hopd {
namespace {

void check_not_taken(const std::shared_ptr<detail::Call>& call) {
  if (call) return;
  throw Error(ErrorCode::invalid_argument,
              "this PendingBatch has already given its result. Keep the Batch, or ask again.");
}

void copy_to_host(Device device, const void* from, std::span<std::byte> to) {
  if (device.is_cuda() && !to.empty()) {
    detail::reporting_errors([&] { shm::copy_from_gpu(device.index(), from, to); });
  } else {
    std::copy_n(static_cast<const std::byte*>(from), to.size(), to.begin());
  }
}

// Any non-empty array stands for the batch, since all share one slot. An empty batch has no slot.
const Array& any_array_of(const Batch& batch) {
  for (const auto& [type, nodes] : batch.node_types) {
    if (!nodes.node.empty()) return nodes.node;
  }
  return batch.node;
}

}  // namespace

void Array::refuse_host_access() {
  throw Error(ErrorCode::invalid_argument,
              "the array is in GPU memory. Pass data() to a kernel, or copy it with to_vector().");
}

std::vector<std::int64_t> Array::to_vector() const {
  std::vector<std::int64_t> copy(size());
  copy_to_host(device_, data(), std::as_writable_bytes(std::span(copy)));
  return copy;
}

void Array::record_stream(CUstream_st* stream) const {
  if (lease_ && stream != nullptr) lease_->allow_any_stream();
}

void Array::fence(CUstream_st* stream) const {
  if (lease_) lease_->fence(stream);
}

std::size_t Tensor::size_bytes() const {
  std::size_t bytes = bytes_of(dtype_);
  for (const std::int64_t length : shape_) bytes *= length;
  return bytes;
}

std::vector<std::byte> Tensor::to_bytes() const {
  std::vector<std::byte> copy(size_bytes());
  copy_to_host(device(), data(), copy);
  return copy;
}

void Batch::record_stream(CUstream_st* stream) const {
  memory.data() != nullptr ? memory.record_stream(stream)
                           : any_array_of(*this).record_stream(stream);
}

void Batch::fence(CUstream_st* stream) const {
  memory.data() != nullptr ? memory.fence(stream) : any_array_of(*this).fence(stream);
}

bool PendingBatch::ready() const {
  check_not_taken(call_);
  return graph_->connection().is_answered(call_);
}

Batch PendingBatch::get() {
  check_not_taken(call_);
  const std::shared_ptr<detail::Call> call = std::exchange(call_, nullptr);
  try {
    return detail::collect(graph_->connection(), call).batch;
  } catch (const Error& error) {
    if (!call->if_outdated || error.code() != ErrorCode::graph_gone) throw;
  }
  const std::shared_ptr<detail::Call> anew = call->if_outdated();
  graph_->connection().submit(anew);
  return detail::collect(graph_->connection(), anew).batch;
}

}  // namespace hopd
