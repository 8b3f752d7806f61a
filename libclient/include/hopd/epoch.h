#pragma once

#include <hopd/error.h>
#include <hopd/options.h>

#include <span>
#include <vector>

namespace hopd {

// The plan of one rank's epoch: which seeds or links each batch gets, and which random seed. It
// uses only generators that the C++ standard defines exactly, so every build agrees.
class HOPD_API Epoch {
 public:
  Epoch(std::size_t count, std::uint64_t seed, const StreamOptions& options);

  std::size_t batches() const { return batches_; }
  std::uint64_t seed() const { return seed_; }
  std::span<const std::int64_t> order() const { return order_; }
  std::span<const std::int64_t> places_of(std::size_t batch) const;
  std::uint64_t seed_of(std::size_t batch) const;

 private:
  std::vector<std::int64_t> order_;
  std::uint64_t seed_;
  StreamOptions options_;
  std::size_t batches_ = 0;
};

}  // namespace hopd
