#pragma once

#include <hopd/batch.h>
#include <hopd/ids.h>
#include <hopd/options.h>

#include <memory>
#include <vector>

namespace hopd {

// Samples that the caller describes one by one, and takes in the same order. They are fetched ahead
// as a Stream's are, from the first `pop` on. One thread uses it at a time.
class HOPD_API BatchQueue {
 public:
  BatchQueue(std::shared_ptr<detail::GraphHandle> graph, const QueueOptions& options);
  BatchQueue(BatchQueue&& other) noexcept;
  BatchQueue& operator=(BatchQueue&& other) noexcept;
  ~BatchQueue();

  std::size_t size() const;

  // How many more to push before the next `pop`, to keep the daemon busy.
  std::size_t room() const;

  // As Graph::sample_typed and Graph::sample_links. Each checks and copies what it is given.
  void push(const std::vector<TypedIds>& seeds, const SampleOptions& options);
  void push_links(IdView sources, IdView targets, const SampleOptions& options);

  // Waits for the oldest. After an error, calling again asks for the same batch.
  Batch pop();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace hopd
