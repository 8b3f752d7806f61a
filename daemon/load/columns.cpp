// Sorts the finished columns by time, and encodes their weights.

#include <algorithm>

#include "daemon/device/parallel.h"
#include "daemon/load/csc_builder.h"
#include "kernels/rules/weights.h"

namespace hopd::daemon {
namespace {

class TimeSorter {
 public:
  void sort(CscArrays csc, std::uint64_t begin, std::uint64_t degree) {
    const std::span times = csc.times.subspan(begin, degree);
    if (std::ranges::is_sorted(times)) return;
    order_.clear();
    for (std::uint32_t i = 0; i < degree; ++i) order_.emplace_back(times[i], i);
    std::ranges::sort(order_);
    for (std::uint32_t i = 0; i < degree; ++i) times[i] = order_[i].first;
    follow(csc.sources.subspan(begin, degree));
    follow(csc.edge_ids.subspan(begin, degree));
    if (!csc.weight_sums.empty()) follow(csc.weight_sums.subspan(begin, degree));
  }

 private:
  template <class T>
  void follow(std::span<T> values) {
    before_.assign(values.begin(), values.end());
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<T>(before_[order_[i].second]);
    }
  }

  std::vector<std::pair<std::int64_t, std::uint32_t>> order_;
  std::vector<std::uint64_t> before_;
};

void settle_some(CscArrays csc, std::size_t first, std::size_t last) {
  TimeSorter sorter;
  for (std::size_t column = first; column < last; ++column) {
    const std::uint64_t begin = csc.offsets[column];
    const std::uint64_t end = csc.offsets[column + 1];
    if (!csc.times.empty()) sorter.sort(csc, begin, end - begin);
    if (csc.weight_sums.empty()) continue;
    kernels::encode_weights(csc.weight_sums.subspan(begin, end - begin),
                            csc.log_weights.subspan(begin, end - begin));
  }
}

}  // namespace

void settle_columns(CscArrays csc) {
  constexpr std::size_t kColumnsAtATime = 4096;
  if (csc.times.empty() && csc.weight_sums.empty()) return;
  require_as_planned(csc.times.empty() || !csc.edge_ids.empty());
  const std::size_t columns = std::max<std::size_t>(csc.offsets.size(), 1) - 1;
  for (std::size_t column = 0; column < columns; ++column) {
    const std::uint64_t begin = csc.offsets[column];
    const std::uint64_t end = csc.offsets[column + 1];
    require_as_planned(begin <= end && end <= csc.sources.size() && end - begin <= UINT32_MAX);
  }
  for_each_in_parallel(kernels::divide_up(columns, kColumnsAtATime), [&](std::size_t piece) {
    settle_some(csc, piece * kColumnsAtATime, std::min((piece + 1) * kColumnsAtATime, columns));
  });
}

}  // namespace hopd::daemon
