// Text for people.
#pragma once

#include <hopd/info.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace hopd::hopctl {

// "1,234,567"
std::string with_commas(std::uint64_t count);

// Of a long list, and the line that follows them if there are more.
inline constexpr std::size_t kRowsShown = 40;
std::string rest_text(std::size_t rows);

// "1.0 GiB of 8.0 GiB"
std::string use_text(MemoryUse use);
// A table of the host and each GPU.
std::string memory_text(const Status& status);

// The user's name on this machine, or else the number.
std::string user_name(std::int64_t uid);

// Columns as wide as their cells, which are made safe for a terminal.
class Table {
 public:
  // One letter a column: 'l' or 'r', the side that it keeps to.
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
