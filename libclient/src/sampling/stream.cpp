#include <hopd/stream.h>

#include "libclient/src/sampling/epoch_reader.h"

namespace hopd {
namespace detail {

EpochReader::EpochReader(std::shared_ptr<GraphHandle> graph, std::unique_ptr<Requests> requests,
                         const SampleOptions& sample, const StreamOptions& stream)
    : requests_(std::move(requests)),
      epoch_(requests_->size(), seed_of(sample.seed), stream),
      pushed_(std::min(stream.first_batch, epoch_.batches())),
      read_ahead_(std::move(graph), stream.read_ahead, stream.read_ahead_bytes) {
  if (stream.shuffle && stream.world_size > 1 && !sample.seed) {
    throw Error(ErrorCode::invalid_argument,
                "ranks that shuffle without a seed would take overlapping shares. Give every rank "
                "the same seed.");
  }
}

std::optional<Batch> EpochReader::next() {
  for (; read_ahead_.room() > 0 && pushed_ < epoch_.batches(); ++pushed_) {
    read_ahead_.push([this, batch = pushed_](bool ahead) {
      return requests_->call_for(epoch_.places_of(batch), epoch_.seed_of(batch), ahead);
    });
  }
  if (read_ahead_.size() == 0) return std::nullopt;
  return read_ahead_.pop();
}

}  // namespace detail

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
