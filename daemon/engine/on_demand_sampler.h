#pragma once

#include <functional>
#include <memory>
#include <system_error>

#include "kernels/sampler.h"

namespace hopd::daemon {

// A sampler for a seldom-used engine. It holds threads or a stream only from a burst until `trim`.
class OnDemandSampler final : public kernels::Sampler {
 public:
  using Make = std::function<std::unique_ptr<kernels::Sampler>()>;

  explicit OnDemandSampler(Make make) : make_(std::move(make)) {}

  void begin(std::span<const kernels::Job* const> jobs) override {
    try {
      if (!real_) real_ = make_();
    } catch (const std::system_error&) {
      throw std::bad_alloc();  // A thread could not be started. Only this burst need fail.
    }
    real_->begin(jobs);
  }
  void walk() override { real_->walk(); }
  void expand(std::size_t hop) override { real_->expand(hop); }
  void merge(std::size_t hop) override { real_->merge(hop); }
  void gather() override { real_->gather(); }
  std::vector<kernels::Outcome> emit(std::span<const kernels::Result> results) override {
    return real_->emit(results);
  }
  void trim() override { real_.reset(); }

 private:
  Make make_;
  std::unique_ptr<kernels::Sampler> real_;
};

}  // namespace hopd::daemon
