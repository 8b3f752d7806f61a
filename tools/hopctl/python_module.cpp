// The wheel's hopctl. It runs within Python, so that pyarrow can hand it Parquet files.
#include "libclient/python/src/readers.h"
#include "tools/hopctl/run.h"

NB_MODULE(_hopctl, module) {  // NOLINT(performance-unnecessary-value-param)
  module.def("run", [](const hopd::python::Paths& words) {
    std::vector<std::string> texts = hopd::python::paths_of(words);
    std::vector<char*> argv(texts.size());
    std::ranges::transform(texts, argv.begin(), [](std::string& each) { return each.data(); });
    return hopd::hopctl::run(static_cast<int>(argv.size()), argv.data(),
                             hopd::python::with_python_readers());
  });
}
