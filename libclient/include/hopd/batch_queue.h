#pragma once

#include <hopd/batch.h>
#include <hopd/ids.h>
#include <hopd/options.h>

#include <memory>
#include <vector>

namespace hopd {

// A FIFO queue of samples that the caller describes one by one. From the first `pop` on, they are
// fetched ahead of the caller. Only one thread may use the queue at a time.
class HOPD_API BatchQueue {
 public:
  BatchQueue(std::shared_ptr<detail::GraphHandle> graph, const QueueOptions& options);
  BatchQueue(BatchQueue&& other) noexcept;
  BatchQueue& operator=(BatchQueue&& other) noexcept;
  ~BatchQueue();

  std::size_t size() const;

  // How many more to push before the next `pop`, to keep the daemon busy.
  std::size_t room() const;

  // These queue a Graph::sample_typed and a Graph::sample_links. Both check and copy their input.
  void push(const std::vector<TypedIds>& seeds, const SampleOptions& options);
  void push_links(IdView sources, IdView targets, const SampleOptions& options);

  // Waits for the oldest batch. After an error, calling again asks for the same batch.
  Batch pop();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace hopd
