#pragma once

#include <string>
#include <vector>

#include "libclient/protocol/address.h"

namespace hopd::protocol {

// Each rank's [cluster] settings, as TOML, with new keys. Throws hopd::Error.
std::vector<std::string> cluster_settings(const std::vector<Address>& hosts,
                                          const std::string& transport = "auto");

}  // namespace hopd::protocol
