#pragma once

#include <hopd/epoch.h>

#include "libclient/src/sampling/read_ahead.h"
#include "libclient/src/sampling/requests.h"

namespace hopd::detail {

// Implements Stream by feeding an epoch's batches to a ReadAhead.
class EpochReader {
 public:
  EpochReader(std::shared_ptr<GraphHandle> graph, std::unique_ptr<Requests> requests,
              const SampleOptions& sample, const StreamOptions& stream);
  EpochReader(const EpochReader&) = delete;
  EpochReader& operator=(const EpochReader&) = delete;

  const Epoch& epoch() const { return epoch_; }
  std::size_t position() const { return pushed_ - read_ahead_.size(); }
  std::optional<Batch> next();

 private:
  std::unique_ptr<Requests> requests_;
  Epoch epoch_;
  std::size_t pushed_;
  ReadAhead read_ahead_;
};

}  // namespace hopd::detail
