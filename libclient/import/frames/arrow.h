// Frames from Arrow's C stream interface, which Polars, DuckDB, pyarrow and others offer.
#pragma once

#include "libclient/import/frames/frame.h"

// Arrow has each project declare these three structs itself. Their layout must not change.
struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

namespace hopd::import {

// Reads the stream to its end, and keeps its batches without copying them. The caller still has to
// release the stream. Throws hopd::Error.
Frame read_arrow_stream(ArrowArrayStream& stream);

}  // namespace hopd::import
