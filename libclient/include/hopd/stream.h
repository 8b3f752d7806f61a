#pragma once

#include <hopd/batch.h>

#include <iterator>
#include <memory>
#include <optional>

namespace hopd {

namespace detail {
class EpochReader;
}

// One epoch of batches, in order, fetched ahead of the caller. One thread uses it at a time.
class HOPD_API Stream {
 public:
  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Stream& stream) : stream_(&stream) { ++*this; }
    Batch& operator*() const { return batch_; }
    Batch* operator->() const { return &batch_; }
    bool operator==(std::default_sentinel_t /*end*/) const { return done_; }
    void operator++(int) { ++*this; }
    Iterator& operator++() {
      batch_ = {};  // Frees this batch's memory for the next one.
      std::optional<Batch> next = stream_->next();
      done_ = !next;
      if (next) batch_ = std::move(*next);
      return *this;
    }

   private:
    Stream* stream_;
    mutable Batch batch_;
    bool done_ = false;
  };

  explicit Stream(std::unique_ptr<detail::EpochReader> reader);
  Stream(Stream&& other) noexcept;
  Stream& operator=(Stream&& other) noexcept;
  ~Stream();

  // The number of batches in the whole epoch.
  std::size_t size() const;

  // The index of the batch that `next` returns.
  std::size_t position() const;

  // This rank's seeds in epoch order, as positions in the list that was given.
  std::span<const std::int64_t> order() const;

  // SampleOptions::seed, or the one chosen in its place.
  std::uint64_t seed() const;

  // Returns nullopt at the epoch's end. After an error, calling again asks for the same batch.
  std::optional<Batch> next();

  // Carries on from the last batch delivered.
  Iterator begin() { return Iterator(*this); }
  static std::default_sentinel_t end() { return {}; }

 private:
  std::unique_ptr<detail::EpochReader> reader_;
};

}  // namespace hopd
