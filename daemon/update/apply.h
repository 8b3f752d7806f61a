#pragma once

#include <hopd/info.h>
#include <update_generated.h>

#include "daemon/update/draft.h"
#include "daemon/version/fold_plan.h"

namespace hopd::daemon {

struct Applied {
  update::FactsT learned;     // In a part: what this rank can tell the others, and what it lacks.
  Replacements replacements;  // Only a fold can make these. The tables are not set.
  bool has_erased = false;
  bool has_removed = false;
};

// Checks the update and writes it into the draft. The same update and facts give the same version
// on any base. `facts` may be null. Whether or not it throws, the caller must then settle or undo.
Applied apply(Draft& draft, const update::Update& update, const update::Facts* facts,
              const LoadLimits& limits);

// Throws if the part lacked rows, and so applied the update wrongly.
void require_all_facts(const Applied& applied);

// Whether the update adds, replaces or drops whole arrays, which no overlay holds.
bool needs_fold(const update::Update& update);

}  // namespace hopd::daemon
