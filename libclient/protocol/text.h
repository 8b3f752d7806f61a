// Wording that errors, logs and tables share.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace hopd::protocol {

// Safe for a terminal or a log: control characters and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view text);

// Printable, in single quotes, and cut if long.
std::string quote(std::string_view text);

bool is_utf8(std::string_view text);

// "1.5 GiB"
std::string byte_size(std::uint64_t bytes);

// "GPU-d867b51f-ce1f-...", as nvidia-smi writes it.
std::string gpu_name(std::span<const std::uint8_t> uuid);

}  // namespace hopd::protocol
