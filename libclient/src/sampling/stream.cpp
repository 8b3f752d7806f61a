#include <hopd/epoch.h>
#include <hopd/graph.h>
#include <hopd/stream.h>

#include "libclient/src/sampling/read_ahead.h"
#include "libclient/src/sampling/requests.h"

namespace hopd {

// Implements Stream by feeding an epoch's batches to a ReadAhead.
class detail::EpochReader {
 public:
  EpochReader(std::shared_ptr<GraphHandle> graph, std::unique_ptr<Requests> requests,
              const SampleOptions& sample, const StreamOptions& stream)
      : requests_(std::move(requests)),
        epoch_(requests_->size(), seed_of(sample.seed), stream),
        pushed_(std::min(stream.first_batch, epoch_.batches())),
        read_ahead_(std::move(graph), stream.read_ahead, stream.read_ahead_bytes) {
    if (stream.shuffle && stream.world_size > 1 && !sample.seed) {
      throw Error(
          ErrorCode::invalid_argument,
          "ranks that shuffle without a seed would take overlapping shares. Give every rank "
          "the same seed.");
    }
  }
  EpochReader(const EpochReader&) = delete;
  EpochReader& operator=(const EpochReader&) = delete;

  const Epoch& epoch() const { return epoch_; }
  std::size_t position() const { return pushed_ - read_ahead_.size(); }

  std::optional<Batch> next() {
    for (; read_ahead_.room() > 0 && pushed_ < epoch_.batches(); ++pushed_) {
      read_ahead_.push([this, batch = pushed_](bool ahead) {
        return requests_->call_for(epoch_.places_of(batch), epoch_.seed_of(batch), ahead);
      });
    }
    if (read_ahead_.size() == 0) return std::nullopt;
    return read_ahead_.pop();
  }

 private:
  std::unique_ptr<Requests> requests_;
  Epoch epoch_;
  std::size_t pushed_;
  ReadAhead read_ahead_;
};

Stream Graph::stream(IdView seeds, const SampleOptions& options,
                     const StreamOptions& stream) const {
  return stream_typed({{"", seeds}}, options, stream);
}

Stream Graph::stream_typed(const std::vector<TypedIds>& seeds, const SampleOptions& options,
                           const StreamOptions& stream) const {
  if (follows()) return newest().stream_typed(seeds, options, stream);
  return Stream(std::make_unique<detail::EpochReader>(
      handle_, detail::node_requests(handle_, seeds, options), options, stream));
}

Stream Graph::stream_links(IdView sources, IdView targets, const SampleOptions& options,
                           const LinkOptions& links, const StreamOptions& stream) const {
  if (follows()) return newest().stream_links(sources, targets, options, links, stream);
  return Stream(std::make_unique<detail::EpochReader>(
      handle_, detail::link_requests(handle_, sources, targets, options, links), options, stream));
}

Stream::Stream(std::unique_ptr<detail::EpochReader> reader) : reader_(std::move(reader)) {}
Stream::Stream(Stream&& other) noexcept = default;
Stream& Stream::operator=(Stream&& other) noexcept = default;
Stream::~Stream() = default;

std::size_t Stream::size() const { return reader_->epoch().batches(); }
std::size_t Stream::position() const { return reader_->position(); }
std::span<const std::int64_t> Stream::order() const { return reader_->epoch().order(); }
std::uint64_t Stream::seed() const { return reader_->epoch().seed(); }
std::optional<Batch> Stream::next() { return reader_->next(); }

}  // namespace hopd
