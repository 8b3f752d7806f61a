#include "libclient/python/src/dlpack.h"

#include <nanobind/ndarray.h>

#include <memory>

namespace hopd::python {
namespace {

namespace nb = nanobind;
namespace dl = nanobind::dlpack;

// DLManagedTensor and DLManagedTensorVersioned. Debian's dlpack.h predates the second.
struct Managed {
  static constexpr const char* kName = "dltensor";

  dl::dltensor tensor;
  void* context = nullptr;
  void (*deleter)(Managed*) = nullptr;
};

struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";

  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* context = nullptr;
  void (*deleter)(Versioned*) = nullptr;
  std::uint64_t flags = 0;
  dl::dltensor tensor;
};

dl::dtype_code code_of(DType dtype) {
  const std::string_view name = name_of(dtype);
  if (name == "bool") return dl::dtype_code::Bool;
  if (name.starts_with("bfloat")) return dl::dtype_code::Bfloat;
  if (name.starts_with("float")) return dl::dtype_code::Float;
  return name.starts_with("uint") ? dl::dtype_code::UInt : dl::dtype_code::Int;
}

template <class Envelope>
struct Export {
  explicit Export(const Tensor& given)
      : kept(given), shape(given.shape()), strides(shape.size(), 1) {
    for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
      strides[axis - 1] = strides[axis] * std::max<std::int64_t>(shape[axis], 1);
    }
    const Device device = given.device();
    envelope.tensor = {
        .data = given.data(),
        .device = {device.is_cuda() ? nb::device::cuda::value : nb::device::cpu::value,
                   device.index()},
        .ndim = static_cast<std::int32_t>(shape.size()),
        .dtype = {static_cast<std::uint8_t>(code_of(given.dtype())),
                  static_cast<std::uint8_t>(8 * bytes_of(given.dtype())), 1},
        .shape = shape.data(),
        .strides = strides.data()};
    envelope.context = this;
    envelope.deleter = [](Envelope* self) { delete static_cast<Export*>(self->context); };
  }

  Tensor kept;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  Envelope envelope;
};

template <class Envelope>
nb::object capsule_of(const Tensor& tensor) {
  auto exported = std::make_unique<Export<Envelope>>(tensor);
  // A consumer that takes the tensor renames the capsule.
  const auto delete_if_unused = [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, Envelope::kName) == 0) return;
    auto* const envelope = static_cast<Envelope*>(PyCapsule_GetPointer(capsule, Envelope::kName));
    envelope->deleter(envelope);
  };
  PyObject* const capsule = PyCapsule_New(&exported->envelope, Envelope::kName, delete_if_unused);
  if (capsule == nullptr) throw nb::python_error();
  std::ignore = exported.release();
  return nb::steal(capsule);
}

}  // namespace

nb::object to_dlpack(const Tensor& tensor, bool versioned) {
  return versioned ? capsule_of<Versioned>(tensor) : capsule_of<Managed>(tensor);
}

}  // namespace hopd::python
