#include "daemon/version/graph.h"

namespace hopd::daemon {

Graph::Graph(const BasePtr& base)
    : Graph(base, base->manifest(), base->shape(), Overlay(base->manifest())) {}

Graph::Graph(BasePtr base, GraphManifest manifest, GraphShape shape, Overlay overlay)
    : base_(std::move(base)),
      manifest_(std::move(manifest)),
      shape_(std::move(shape)),
      overlay_(std::move(overlay)),
      on_host_(static_cast<const Views&>(*base_->placement(kOnHost))) {
  overlay_.lay_over(on_host_, *base_, manifest_, kOnHost);
  on_host_.view.on_host = &on_host_.view;
}

// The views are not kept, or an idle version would keep the placer from freeing a placement.
std::shared_ptr<const Views> Graph::views(std::size_t device) const {
  PlacementPtr placement = base_->placement(device);
  if (device == kOnHost) return {placement, &on_host_};
  if (!has_overlay()) return placement;
  const auto own = std::make_shared<std::pair<Views, PlacementPtr>>(
      static_cast<const Views&>(*placement), placement);
  overlay_.lay_over(own->first, *base_, manifest_, device);
  own->first.view.on_host = &on_host_.view;
  return {own, &own->first};
}

void Graph::supersede_by(GraphPtr same) const {
  const std::lock_guard lock(mutex_);
  successor_ = std::move(same);
}

GraphPtr Graph::newest_build_of(GraphPtr graph) {
  for (GraphPtr next = graph; next;) {
    graph = std::move(next);
    const std::lock_guard lock(graph->mutex_);
    next = graph->successor_;
  }
  return graph;
}

}  // namespace hopd::daemon
