// load_npy and dump_npy need the element type at compile time, so this calls the untyped functions below them.
#include "npy.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include <xtensor/io/xnpy.hpp>

namespace {

// The size of the array that the header describes. xtensor allocates that without a check, and its product may wrap.
double claimed_bytes(std::istream& stream) {
  unsigned char major = 0, minor = 0;
  xt::detail::read_magic(stream, &major, &minor);
  if (major != 1 && major != 2) return 0;  // Loading refuses it.
  std::string type;
  bool fortran_order = false;
  std::vector<std::size_t> shape;
  xt::detail::parse_header(major == 1 ? xt::detail::read_header_1_0(stream) : xt::detail::read_header_2_0(stream), type,
                           &fortran_order, shape);
  double bytes = std::stod(type.substr(2));
  for (const std::size_t extent : shape) bytes *= static_cast<double>(extent);
  return bytes;
}

xt::detail::npy_file load(const std::string& path) {
  const auto file_size = static_cast<double>(std::filesystem::file_size(path));
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw std::runtime_error("cannot read " + path);
  stream.exceptions(std::ios::failbit);
  try {
    if (claimed_bytes(stream) <= file_size) return xt::detail::load_npy_file(stream.seekg(0));
  } catch (const std::exception& error) {
    if (stream) throw std::runtime_error(path + " is not a .npy file of numbers: " + error.what());
  }
  throw std::runtime_error(path + " is cut short: it has less than a .npy header and the array that it describes");
}

// Where the element at a row-major position lies in column-major order.
std::size_t column_major(std::size_t position, const std::vector<std::size_t>& shape) {
  std::size_t offset = 0;
  for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
    offset = offset * shape[axis] + position % shape[axis];
  return offset;
}

}  // namespace

std::string NumberType::name() const {
  if (kind == 'b') return "bool";
  return (kind == 'f' ? "float" : kind == 'i' ? "int" : kind == 'u' ? "uint" : "complex") + std::to_string(8 * size);
}

bool is_npy(const std::string& path) {
  std::string start(6, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return path.ends_with(".npy") || start == npy_magic;
}

Array read_npy(const std::string& path) {
  const xt::detail::npy_file file = load(path);
  const std::size_t size = file.m_word_size;
  const auto* const stored = reinterpret_cast<const std::byte*>(file.m_buffer);
  Array array{{file.m_typestring[1], size}, file.m_shape, {stored, stored + file.m_n_bytes}};
  const bool big_endian = file.m_typestring[0] == '>';
  if (!file.m_fortran_order && !big_endian) return array;
  for (std::size_t i = 0; i * size < array.bytes.size(); ++i) {
    std::byte* const element = &array.bytes[i * size];
    if (file.m_fortran_order) std::copy_n(stored + column_major(i, array.shape) * size, size, element);
    if (big_endian) std::reverse(element, element + size);
  }
  return array;
}

std::string npy_header(NumberType type, const std::vector<std::size_t>& shape) {
  std::ostringstream header;
  const std::string order_and_kind = {type.size == 1 ? '|' : '<', type.kind};
  xt::detail::write_header(header, order_and_kind + std::to_string(type.size), false, shape);
  return header.str();
}
