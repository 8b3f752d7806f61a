#pragma once

#include <string>
#include <vector>

#include "libclient/protocol/address.h"

namespace hopd::protocol {

struct KeyPair {
  std::string public_key;
  std::string secret_key;
};

// For CURVE, in Z85. Throws hopd::Error.
KeyPair new_key_pair();

// Each rank's [cluster] settings, as TOML, with new keys. Throws hopd::Error.
std::vector<std::string> cluster_settings(const std::vector<Address>& hosts,
                                          const std::string& transport = "auto");

}  // namespace hopd::protocol
