#pragma once

#include <deque>

#include "kernels/cpu/workspace.h"

namespace hopd::kernels {

// Reads the rows that a burst needs from files: each once, and in the file's order.
class CpuStager {
 public:
  // The jobs must be finished. Sets `staged` in their attributes, which holds until the next call.
  // Throws UnreadableRows.
  void stage(std::span<Workspace> burst);

  void trim() { stagings_.clear(); }

 private:
  // One file's rows. Only the words of `ids` are in use in `index`, so a small burst costs little.
  struct Staging {
    const RowSource* source = nullptr;
    std::uint32_t row_bytes = 0;
    std::vector<HeldWord> index;
    std::vector<std::uint64_t> ids;
    std::vector<std::byte> rows;
    RowCopies copies{};

    void clear();
    void mark(const Workspace& work, const AttributeView& attribute);
    void number();
    void read(std::span<const Job* const> jobs);
  };

  Staging& staging_for(const AttributeView& attribute);

  std::deque<Staging> stagings_;
};

}  // namespace hopd::kernels
