#include "tools/hopctl/commands/terminal.h"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "libclient/protocol/text.h"

namespace hopd::hopctl {
namespace {

std::size_t characters(const std::string& utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string with_commas(std::uint64_t count) {
  std::string text = std::to_string(count);
  for (auto at = std::ssize(text) - 3; at > 0; at -= 3) text.insert(at, ",");
  return text;
}

std::string rest_text(std::size_t rows) {
  if (rows <= kRowsShown) return "";
  return fmt::format("and {} more; --json prints them all\n", with_commas(rows - kRowsShown));
}

std::string use_text(MemoryUse use) {
  return protocol::byte_size(use.used) + " of " + protocol::byte_size(use.limit);
}

std::string memory_text(const Status& status) {
  Table table("lrr");
  table.add({"MEMORY", "GRAPHS", "RESULTS"});
  table.add({"host", use_text(status.host_graphs), use_text(status.host_results)});
  for (const EngineStatus& engine : status.engines) {
    if (!engine.uuid.empty())
      table.add({engine.device, use_text(engine.graphs), use_text(engine.results)});
  }
  return table.text();
}

std::string user_name(std::int64_t uid) {
  const passwd* const user = getpwuid(static_cast<uid_t>(uid));
  return user != nullptr ? user->pw_name : std::to_string(uid);
}

void Table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = protocol::printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::text() const {
  std::vector<std::size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], characters(row[i]));
    }
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - characters(row[i]), ' ');
      line += (alignment_[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)), on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (on_terminal_) std::cerr << "\r\x1b[K";
}

bool ProgressBar::show(double share) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_ && share < 1) return false;
  next_draw_ = now + std::chrono::milliseconds(100);
  if (on_terminal_) {
    constexpr int kWidth = 30;
    share = std::clamp(share, 0.0, 1.0);
    const std::string bar(static_cast<std::size_t>(share * kWidth), '#');
    std::cerr << fmt::format("\r{} [{:<{}}] {:3.0f}%", label_, bar, kWidth, 100 * share);
  }
  return true;
}

}  // namespace hopd::hopctl
