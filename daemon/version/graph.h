#pragma once

#include "daemon/version/overlay.h"

namespace hopd::daemon {

class Graph;
using GraphPtr = std::shared_ptr<const Graph>;

// One version of a graph, or this rank's part of one: base arrays, and an overlay of what has
// changed since. Its content never changes.
class Graph {
 public:
  explicit Graph(const BasePtr& base);

  // The overlay must have been flushed. `manifest` lists the base's arrays, with this version's
  // counts.
  Graph(BasePtr base, GraphManifest manifest, GraphShape shape, Overlay overlay);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() = default;

  const std::string& name() const { return base_->name(); }
  const BaseGraph& base() const { return *base_; }
  const BasePtr& shared_base() const { return base_; }
  const Overlay& overlay() const { return overlay_; }
  const GraphManifest& manifest() const { return manifest_; }
  const GraphShape& shape() const { return shape_; }
  std::uint64_t version() const { return manifest_.version(); }
  bool is_part() const { return base_->is_part(); }
  bool has_overlay() const { return manifest_.updates != base_->manifest().updates; }

  // `device` may be kOnHost. The views may be read for as long as they and the graph are held.
  std::shared_ptr<const Views> views(std::size_t device) const;
  const Views& host_views() const { return on_host_; }

  std::span<const kernels::NodeId> holes(std::uint32_t type) const {
    return overlay_.holes(*base_, type);
  }

  // Compaction builds the same version anew, on another base. Those who hold this one move there.
  void supersede_by(GraphPtr same) const;
  static GraphPtr newest_build_of(GraphPtr graph);

  // Arrays that were built for clients to map, by name, domain and owner. One thread uses them.
  using ArrayKey = std::tuple<std::string, Domain, std::uint32_t>;
  std::map<ArrayKey, std::shared_ptr<const Array>>& built_arrays() const { return built_arrays_; }

 private:
  BasePtr base_;
  GraphManifest manifest_;
  GraphShape shape_;
  Overlay overlay_;
  Views on_host_;
  mutable std::map<ArrayKey, std::shared_ptr<const Array>> built_arrays_;
  mutable std::mutex mutex_;
  mutable GraphPtr successor_;
};

}  // namespace hopd::daemon
