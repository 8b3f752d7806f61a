// Text for people.
#pragma once

#include <hopd/info.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace hopd::hopctl {

// Formats a count like "1,234,567".
std::string with_commas(std::uint64_t count);

// A list shows at most this many rows. `rest_text` returns the line that counts the others.
inline constexpr std::size_t kRowsShown = 40;
std::string rest_text(std::size_t rows);

// Formats memory use like "1.0 GiB of 8.0 GiB".
std::string use_text(MemoryUse use);
// A table of the host and each GPU.
std::string memory_text(const Status& status);

// The user's name on this machine, or else the number.
std::string user_name(std::int64_t uid);

// Columns as wide as their cells, which are made safe for a terminal.
class Table {
 public:
  // `alignment` has one letter a column: 'l' for left or 'r' for right.
  explicit Table(std::string alignment) : alignment_(std::move(alignment)) {}

  void add(std::vector<std::string> cells);
  std::string text() const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

// Draws on standard error, if that is a terminal, and wipes itself out at the end.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // Returns true a few times a second, for callers with other slow things to check.
  bool show(double share);

 private:
  std::string label_;
  bool on_terminal_;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace hopd::hopctl
