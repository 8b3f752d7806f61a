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
  const std::shared_ptr<Connection>& shared_connection() const { return connection_; }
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

// A version as the daemon described it.
struct Description {
  explicit Description(const wire::GraphInfoT& given);

  GraphInfo info;
  std::uint64_t schema;
  bool is_temporary;

  // Bounds on the times of this daemon's edges. If no edge has one, `earliest` is the greater.
  std::int64_t earliest = INT64_MAX;
  std::int64_t latest = INT64_MIN;
};

// What the copies of a Graph share. One that follows holds no version: its requests go to the
// newest, and fail with graph_gone if that has another schema than its description.
class GraphHandle {
 public:
  GraphHandle(HandleNumber number, const wire::GraphInfoT& info)
      : connection_(number.shared_connection()),
        number_(std::move(number)),
        described_(std::make_shared<Description>(info)) {}
  GraphHandle(std::shared_ptr<Connection> connection, std::shared_ptr<const Description> described)
      : connection_(std::move(connection)), described_(std::move(described)) {}

  static std::shared_ptr<GraphHandle> open(std::shared_ptr<Connection> connection,
                                           const std::string& name,
                                           std::optional<std::uint64_t> version = {});

  Connection& connection() const { return *connection_; }
  const std::shared_ptr<Connection>& shared_connection() const { return connection_; }
  const Description& description() const { return *described_; }
  const GraphInfo& info() const { return described_->info; }
  std::shared_ptr<const GraphInfo> shared_info() const { return {described_, &described_->info}; }
  bool follows() const { return !number_; }
  std::unique_ptr<wire::GraphRefT> reference() const;

  std::shared_ptr<GraphHandle> open_newest();

  // A handle that follows, with the newest description that this one has seen.
  std::shared_ptr<GraphHandle> last_seen();
  void note_seen(const GraphHandle& newer);

  // Empty if the graph has no such array. All callers share one read-only mapping.
  template <class T>
  SharedArray<T> array(std::string_view name, wire::Domain domain, std::uint32_t owner,
                       Mapping mapping = Mapping::read_only) {
    const auto [bytes, kept] = map({std::string(name), domain, owner}, mapping);
    return {{reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)}, kept};
  }

  // Computed on first use by sampling `graph`, which must be a Graph of this handle.
  std::shared_ptr<const TimeOrder> time_order(const Graph& graph, const NodeTypeInfo& type);

 private:
  using ArrayKey = std::tuple<std::string, wire::Domain, std::uint32_t>;

  struct MappedArray {
    SharedArray<std::byte> read_only;
    shm::Descriptor descriptor;  // For further mappings. Not every array keeps one.
  };

  shm::Descriptor fetch(const ArrayKey& key) const;
  SharedArray<std::byte> map(const ArrayKey& key, Mapping mapping);

  std::shared_ptr<Connection> connection_;
  std::optional<HandleNumber> number_;
  std::shared_ptr<const Description> described_;
  std::mutex mutex_;
  std::shared_ptr<GraphHandle> last_seen_;
  std::map<ArrayKey, MappedArray> arrays_;
  std::map<std::string, std::shared_ptr<const TimeOrder>> time_orders_;
};

// Whether a request by an outdated description could fail so.
inline bool may_be_outdated(const Error& error) {
  return error.code() == ErrorCode::graph_gone || error.code() == ErrorCode::invalid_argument ||
         error.code() == ErrorCode::node_out_of_range;
}

// Returns use(handle). One that follows saves a round trip by trying its last description first.
template <class Use>
auto with_newest(const std::shared_ptr<GraphHandle>& graph, Use use) {
  if (!graph->follows()) return use(graph);
  try {
    return use(graph->last_seen());
  } catch (const Error& error) {
    if (!may_be_outdated(error)) throw;
  }
  return use(graph->open_newest());
}

}  // namespace hopd::detail
