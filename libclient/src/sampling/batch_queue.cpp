#include <hopd/batch_queue.h>

#include "libclient/src/sampling/read_ahead.h"
#include "libclient/src/sampling/requests.h"

namespace hopd {

struct BatchQueue::State {
  void push(std::shared_ptr<const detail::Requests> requests, const SampleOptions& options) {
    read_ahead.push([requests = std::move(requests), seed = detail::seed_of(options.seed)](
                        bool ahead) { return requests->call_for_all(seed, ahead); });
  }

  std::shared_ptr<detail::GraphHandle> graph;
  LinkOptions links;
  detail::ReadAhead read_ahead;
  // The key is whether the links have times.
  std::map<bool, std::shared_ptr<const detail::NegativeSampler>> negatives{};
};

BatchQueue::BatchQueue(std::shared_ptr<detail::GraphHandle> graph, const QueueOptions& options)
    : state_(new State{
          graph, options.links, {std::move(graph), options.read_ahead, options.read_ahead_bytes}}) {
}
BatchQueue::BatchQueue(BatchQueue&& other) noexcept = default;
BatchQueue& BatchQueue::operator=(BatchQueue&& other) noexcept = default;
BatchQueue::~BatchQueue() = default;

std::size_t BatchQueue::size() const { return state_->read_ahead.size(); }
std::size_t BatchQueue::room() const { return state_->read_ahead.room(); }

void BatchQueue::push(const std::vector<TypedIds>& seeds, const SampleOptions& options) {
  state_->push(detail::node_requests(state_->graph, seeds, options), options);
}

void BatchQueue::push_links(IdView sources, IdView targets, const SampleOptions& options) {
  const bool timed = options.seed_times.has_value();
  auto& negatives = state_->negatives[timed];
  if (!negatives) {
    negatives = std::make_shared<detail::NegativeSampler>(state_->graph, state_->links, timed);
  }
  state_->push(
      detail::link_requests(state_->graph, sources, targets, options, state_->links, negatives),
      options);
}

Batch BatchQueue::pop() {
  if (size() > 0) return state_->read_ahead.pop();
  throw Error(ErrorCode::invalid_argument, "the queue is empty. Push a sample first.");
}

}  // namespace hopd
