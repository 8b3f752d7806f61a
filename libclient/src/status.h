#pragma once

#include <hopd/info.h>

#include "libclient/protocol/message.h"

namespace hopd::detail {

Status status_from(const wire::StatusT& given);

}  // namespace hopd::detail
