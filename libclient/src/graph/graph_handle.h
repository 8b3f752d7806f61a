#pragma once

#include <hopd/info.h>

#include <map>
#include <memory>
#include <mutex>

#include "libclient/src/graph/schema.h"
#include "libclient/src/graph/time_order.h"
#include "libclient/src/transport/connection.h"
#include "shm/graph_image.h"
#include "shm/segment.h"

namespace hopd::detail {

// A number under which the daemon keeps a graph, or a load, for this client until it is destroyed.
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

struct SharedGraph {
  explicit SharedGraph(shm::Segment mapped) : segment(std::move(mapped)), image(segment.bytes()) {}

  shm::Segment segment;
  shm::GraphImage image;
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

  // The daemon's copy. All callers share the read-only mapping.
  std::shared_ptr<const SharedGraph> shared(Mapping mapping = Mapping::read_only);

  // Read through `graph`, whose handle this is, on first use.
  std::shared_ptr<const TimeOrder> time_order(const Graph& graph, const NodeTypeInfo& type);

  // The earliest and the latest time of this daemon's edges, found on first use. Without any, the
  // first is the greater.
  std::pair<std::int64_t, std::int64_t> time_span();

 private:
  HandleNumber number_;
  std::shared_ptr<const GraphInfo> info_;
  std::mutex mutex_;
  shm::Descriptor descriptor_;  // Set once, with `shared_`.
  std::shared_ptr<const SharedGraph> shared_;
  std::map<std::string, std::shared_ptr<const TimeOrder>> time_orders_;
  std::optional<std::pair<std::int64_t, std::int64_t>> time_span_;
};

}  // namespace hopd::detail
