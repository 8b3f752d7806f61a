// Runs jobs on one device's sampler, with no daemon.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "kernels/router.h"
#include "tests/support/reference.h"

namespace hopd::test {

enum class Backend : std::uint8_t { one_thread, four_threads, cuda };

class Rig {
 public:
  explicit Rig(Backend backend);

  static bool available(Backend backend);

  // The view lasts as long as the rig. Without `edge_ids` the edges must be in column order.
  const kernels::GraphView* place(const Reference& graph, bool edge_ids = true);
  // A plain graph of these, or a part if `part` has ranks.
  const kernels::GraphView* view_of(kernels::CscView csc, kernels::PartIndex part = {});

  // Runs `jobs` as one burst. One that overflows gives an empty Sample. Fails the test if a job
  // writes past its result.
  std::vector<Sample> run(const std::vector<kernels::Job>& jobs);

  // The same through a router, where `expand` takes each hop from `route` to `stitch`.
  std::vector<Sample> run(const std::vector<kernels::Job>& jobs, kernels::Router& router,
                          const std::function<void(std::size_t hop)>& expand);
  std::unique_ptr<kernels::Router> make_router() const;

  // A copy that both the host and the device can use, for as long as the rig lasts.
  template <class T>
  T* keep(const std::vector<T>& values) {
    T* const copy =
        static_cast<T*>(graph_arrays_.emplace_back(share(values.size() * sizeof(T))).get());
    std::ranges::copy(values, copy);
    return copy;
  }

  Sample run(const kernels::Job& job) { return run(std::vector{job}).front(); }

  const std::vector<kernels::Outcome>& last_outcomes() const { return outcomes_; }

 private:
  using Burst = std::vector<const kernels::Job*>;

  std::shared_ptr<void> share(std::size_t bytes) const;
  std::vector<Sample> finish(const Burst& jobs, kernels::Sampler& sampler,
                             const std::function<void(std::size_t)>& expand);

  Backend backend_;
  std::unique_ptr<kernels::Sampler> sampler_;
  std::vector<std::shared_ptr<void>> graph_arrays_;
  std::deque<kernels::GraphView> views_;
  std::vector<kernels::Outcome> outcomes_;
};

// A job that asks `question`, with room for `capacity` edges in each hop.
kernels::Job job_for(const kernels::GraphView* graph, const Question& question, Strategy strategy,
                     kernels::Position capacity, std::uint64_t seed = 7);

// The suite runs on each backend, and skips one that this machine lacks.
class OnEachBackend : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (!Rig::available(GetParam())) GTEST_SKIP() << "no GPU";
    rig_ = std::make_unique<Rig>(GetParam());
  }

  Rig& rig() { return *rig_; }

 private:
  std::unique_ptr<Rig> rig_;
};

inline auto all_backends() {
  return testing::Values(Backend::one_thread, Backend::four_threads, Backend::cuda);
}

std::string backend_name(const testing::TestParamInfo<Backend>& info);

}  // namespace hopd::test
