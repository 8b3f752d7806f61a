#pragma once

#include <hopd/info.h>

#include <map>
#include <memory>
#include <mutex>

#include "libclient/protocol/array_names.h"
#include "libclient/src/graph/schema.h"
#include "libclient/src/graph/time_order.h"
#include "libclient/src/transport/connection.h"
#include "shm/segment.h"

namespace hopd::detail {

// The id under which the daemon keeps a graph or a load for this client. The destructor closes it.
class HandleNumber {
 public:
  explicit HandleNumber(std::shared_ptr<Connection> connection)
      : connection_(std::move(connection)), number_(connection_->new_handle()) {}
  HandleNumber(HandleNumber&&) = default;
  HandleNumber& operator=(HandleNumber&&) = delete;
  ~HandleNumber() {
    if (connection_) connection_->close_handle(number_);
  }

  Connection& connection() const { return *connection_; }
  std::uint64_t get() const { return number_; }

 private:
  std::shared_ptr<Connection> connection_;
  std::uint64_t number_;
};

// One of the daemon's arrays, mapped into this process.
template <class T>
struct SharedArray {
  std::span<const T> values;
  std::shared_ptr<const void> owner;  // `values` is valid while this lives.
};

// What the copies of a Graph share.
class GraphHandle {
 public:
  GraphHandle(HandleNumber number, const wire::GraphInfoT& info)
      : number_(std::move(number)), info_(std::make_shared<GraphInfo>(info_from(info))) {}

  Connection& connection() const { return number_.connection(); }
  const GraphInfo& info() const { return *info_; }
  const std::shared_ptr<const GraphInfo>& shared_info() const { return info_; }
  std::unique_ptr<wire::GraphRefT> reference() const;

  // Empty if the graph has no such array. All callers share one read-only mapping.
  template <class T>
  SharedArray<T> array(std::string_view name, wire::Domain domain, std::uint32_t owner,
                       Mapping mapping = Mapping::read_only) {
    const auto [bytes, kept] = map({std::string(name), domain, owner}, mapping);
    return {{reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)}, kept};
  }

  // Computed on first use by sampling `graph`, which must be a Graph of this handle.
  std::shared_ptr<const TimeOrder> time_order(const Graph& graph, const NodeTypeInfo& type);

  // The earliest and the latest time of this daemon's edges, found on first use. If no edge has a
  // time, `first` is greater than `second`.
  std::pair<std::int64_t, std::int64_t> time_span();

 private:
  using ArrayKey = std::tuple<std::string, wire::Domain, std::uint32_t>;

  struct MappedArray {
    SharedArray<std::byte> read_only;
    shm::Descriptor descriptor;  // For further mappings. Not every array keeps one.
  };

  SharedArray<std::byte> map(const ArrayKey& key, Mapping mapping);

  HandleNumber number_;
  std::shared_ptr<const GraphInfo> info_;
  std::mutex mutex_;
  std::map<ArrayKey, MappedArray> arrays_;
  std::map<std::string, std::shared_ptr<const TimeOrder>> time_orders_;
  std::optional<std::pair<std::int64_t, std::int64_t>> time_span_;
};

}  // namespace hopd::detail
