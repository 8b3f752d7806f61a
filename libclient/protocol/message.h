#pragma once

#include <hopd/error.h>
#include <wire_generated.h>

#include <cstring>
#include <memory>
#include <ranges>
#include <span>
#include <string_view>
#include <vector>

namespace hopd::protocol {

// A verified copy of a received FlatBuffer. Copies share it. The verifier
// lets through unknown enum values and absent fields, so readers check those.
template <class Root>
class Message {
 public:
  // Copies the bytes, because a frame may be misaligned and the verifier would not notice.
  explicit Message(std::span<const std::uint8_t> bytes)
      : Message(std::vector(bytes.begin(), bytes.end())) {}

  explicit Message(std::vector<std::uint8_t>&& bytes)
      : bytes_(std::make_shared<std::vector<std::uint8_t>>(std::move(bytes))) {
    // The verifier asserts on a buffer near 2 GiB.
    const bool sound =
        size() >= sizeof(flatbuffers::uoffset_t) && size() < (std::size_t{1} << 31) - 1 &&
        flatbuffers::Verifier(bytes_->data(), size()).template VerifyBuffer<Root>(nullptr);
    if (!sound) {
      throw Error(
          ErrorCode::bad_message,
          "the message is not one of hopd's. Talk to the daemon through its client library.");
    }
  }

  const Root& operator*() const { return *flatbuffers::GetRoot<Root>(bytes_->data()); }
  const Root* operator->() const { return &**this; }
  std::size_t size() const { return bytes_->size(); }
  std::span<const std::uint8_t> bytes() const { return *bytes_; }

 private:
  std::shared_ptr<const std::vector<std::uint8_t>> bytes_;
};

inline std::span<const std::uint8_t> bytes_of(const flatbuffers::FlatBufferBuilder& finished) {
  return {finished.GetBufferPointer(), finished.GetSize()};
}

// These read an absent field as empty.

inline std::string_view text_of(const flatbuffers::String* text) {
  return text != nullptr ? std::string_view(text->c_str(), text->size()) : std::string_view();
}

template <class T>
std::size_t size_of(const flatbuffers::Vector<T>* values) {
  return values != nullptr ? values->size() : 0;
}

template <class T>
  requires(sizeof(T) <= 4)
std::span<const T> span_of(const flatbuffers::Vector<T>* values) {
  return {values != nullptr ? values->data() : nullptr, size_of(values)};
}

// The verifier checks alignment only to 4 bytes, so wider elements are copied out.
template <class T>
std::vector<T> copy_of(const flatbuffers::Vector<T>* values) {
  std::vector<T> copy(size_of(values));
  if (!copy.empty()) std::memcpy(copy.data(), values->Data(), copy.size() * sizeof(T));
  return copy;
}

template <class Table>
auto tables_of(const flatbuffers::Vector<flatbuffers::Offset<Table>>* list) {
  using Index = flatbuffers::uoffset_t;
  return std::views::iota(Index{0}, static_cast<Index>(size_of(list))) |
         std::views::transform([list](Index i) -> const Table* { return list->Get(i); });
}

template <class Native>
flatbuffers::FlatBufferBuilder packed(const Native& root) {
  flatbuffers::FlatBufferBuilder out;
  out.Finish(Native::TableType::Pack(out, &root));
  return out;
}

// Adds a native table to a list of them.
template <class Table>
Table& append(std::vector<std::unique_ptr<Table>>& list, Table table = {}) {
  return *list.emplace_back(std::make_unique<Table>(std::move(table)));
}

// A request's or a reply's body, from one of the schema's native tables.
template <class Union, class Table>
Union body_of(Table table) {
  Union body;
  body.Set(std::move(table));
  return body;
}

}  // namespace hopd::protocol
