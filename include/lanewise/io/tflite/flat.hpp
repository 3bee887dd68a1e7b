// Reads the fields of a FlatBuffer by id. Each field is verified as it is read, so no schema is compiled in.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

// Without this definition, FlexBuffers needs the compiled FlatBuffers library.
#if !defined(FLATBUFFERS_LOCALE_INDEPENDENT)
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#endif
#include <flatbuffers/flatbuffers.h>
#include <flatbuffers/flexbuffers.h>

namespace lanewise::detail::tflite {

static_assert(std::endian::native == std::endian::little, "lanewise reads TFLite models on little-endian hosts only");

// Numbers in the file, at any alignment.
template <class T>
struct Numbers {
  std::size_t size() const { return bytes.size() / sizeof(T); }
  bool empty() const { return size() == 0; }

  T operator[](std::size_t i) const {
    T value;
    std::memcpy(&value, bytes.data() + i * sizeof(T), sizeof(T));
    return value;
  }

  template <class To>
  std::vector<To> copy() const {
    std::vector<To> values(size());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = (*this)[i];
    return values;
  }

  std::span<const std::byte> bytes;
};

// The bytes of a FlatBuffer, aligned to 8, and the first thing that failed verification in them.
struct FlatFile {
  explicit FlatFile(std::span<const std::byte> all)
      : bytes(all), start(reinterpret_cast<const std::uint8_t*>(all.data())), verifier(start, all.size(), 64, ~0U) {}

  bool check(bool sound, const char* what) {
    if (!sound && damaged == nullptr) damaged = what;
    return sound;
  }

  std::span<const std::byte> bytes;
  const std::uint8_t* start;
  flatbuffers::Verifier verifier;
  const char* damaged = nullptr;
};

// A table that is absent or damaged reads as all defaults. Damage is recorded in FlatFile::damaged.
class Table {
 public:
  Table() = default;

  // The table that the offset at `position` points to. `what` names it in messages.
  Table(FlatFile& file, std::size_t position, const char* what) : file_(&file), what_(what) {
    const std::size_t offset = file.verifier.VerifyOffset(position);
    if (!file.check(offset != 0, what)) return;
    const auto* table = reinterpret_cast<const flatbuffers::Table*>(file.start + position + offset);
    if (!file.check(table->VerifyTableStart(file.verifier), what)) return;
    file.verifier.EndTable();
    table_ = table;
  }

  explicit operator bool() const { return table_ != nullptr; }
  bool has(unsigned id) const { return table_ != nullptr && table_->CheckField(field(id)); }

  // One more than the highest id that is present.
  unsigned fields() const {
    if (table_ == nullptr) return 0;
    const unsigned entries = flatbuffers::ReadScalar<flatbuffers::voffset_t>(table_->GetVTable()) / 2U;
    unsigned count = entries > 2 ? entries - 2 : 0;
    while (count > 0 && !has(count - 1)) --count;
    return count;
  }

  template <class T>
  T number(unsigned id, T otherwise = 0) const {
    if (!has(id) || !file_->check(table_->VerifyField<T>(file_->verifier, field(id), sizeof(T)), what_)) {
      return otherwise;
    }
    return table_->GetField<T>(field(id), otherwise);
  }

  bool flag(unsigned id) const { return number<std::uint8_t>(id) != 0; }
  int integer(unsigned id, int otherwise = 0) const { return number<std::int32_t>(id, otherwise); }
  float real(unsigned id) const { return number<float>(id); }
  int choice(unsigned id) const { return number<std::uint8_t>(id); }

  Table table(unsigned id, const char* what) const { return has(id) ? Table(*file_, position(id), what) : Table(); }

  template <class T>
  Numbers<T> numbers(unsigned id) const {
    if (!has(id) || !file_->check(table_->VerifyOffset(file_->verifier, field(id)), what_)) return {};
    const auto* vector = table_->GetPointer<const std::uint8_t*>(field(id));
    if (!file_->check(file_->verifier.VerifyVectorOrString(vector, sizeof(T)), what_)) return {};
    const std::size_t size = flatbuffers::ReadScalar<flatbuffers::uoffset_t>(vector);
    return {{reinterpret_cast<const std::byte*>(vector) + sizeof(flatbuffers::uoffset_t), size * sizeof(T)}};
  }

  std::string_view string(unsigned id) const {
    const std::span<const std::byte> bytes = numbers<char>(id).bytes;
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  // For a field that is a vector of tables: `count` gives its length, and `at` gives one of the tables.
  std::size_t count(unsigned id) const { return numbers<flatbuffers::uoffset_t>(id).size(); }
  Table at(unsigned id, std::size_t index, const char* what) const {
    const auto first = static_cast<std::size_t>(numbers<flatbuffers::uoffset_t>(id).bytes.data() - file_->bytes.data());
    return {*file_, first + index * sizeof(flatbuffers::uoffset_t), what};
  }

  // The position in the file of the offset that a field holds, from which a Table can be constructed later. Returns 0
  // if the field is absent.
  std::size_t position(unsigned id) const {
    if (!has(id)) return 0;
    const auto* start = reinterpret_cast<const std::uint8_t*>(table_);
    return static_cast<std::size_t>(start - file_->start) + table_->GetOptionalFieldOffset(field(id));
  }

 private:
  static flatbuffers::voffset_t field(unsigned id) { return static_cast<flatbuffers::voffset_t>(4 + 2 * id); }

  FlatFile* file_ = nullptr;
  const flatbuffers::Table* table_ = nullptr;
  const char* what_ = "";
};

}  // namespace lanewise::detail::tflite
