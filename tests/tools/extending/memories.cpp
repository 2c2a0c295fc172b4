#include <algorithm>

#include "machine.h"

namespace quantiler::test {

std::vector<Ints> positions_of(const tiles::Region& region) {
  std::vector<Ints> positions;
  if (element_count(region.extent) == 0) return positions;
  Ints offset(region.extent.size());
  do {
    Ints& position = positions.emplace_back(region.origin);
    for (size_t axis = 0; axis < offset.size(); ++axis) position[axis] += offset[axis];
  } while (advance_index(offset, region.extent));
  return positions;
}

std::span<std::byte> Memories::at(tiles::Memory memory, int64_t address, int64_t size) {
  std::vector<std::byte>& array = arrays_.at(memory);
  if (address < 0 || address + size > std::ssize(array)) fail("address {} is outside its memory", address);
  return std::span(array).subspan(address, size);
}

std::span<std::byte> Memories::element(const tiles::Region& region, const Ints& position) {
  int64_t address = region.address;
  for (size_t axis = 0; axis < position.size(); ++axis) {
    const int64_t offset = position[axis] - region.origin.at(axis);
    if (offset < 0 || offset >= region.extent[axis]) fail("{} is outside its region", to_string(position));
    address += offset * region.strides[axis];
  }
  return at(region.memory, address, byte_size(region.dtype));
}

int64_t Memories::integer(const tiles::Region& region, const Ints& position) {
  return Tensor::from_bytes(region.dtype, {}, element(region, position)).integer(0);
}

Tensor Memories::read(const tiles::Region& region) {
  Tensor box(region.dtype, region.extent);
  auto next = box.mutable_bytes().begin();
  for (const Ints& position : positions_of(region)) next = std::ranges::copy(element(region, position), next).out;
  return box;
}

void Memories::write(const tiles::Region& region, const Tensor& box) {
  if (box.shape() != region.extent || box.dtype() != region.dtype) fail("the box does not fit its region");
  const int64_t size = byte_size(region.dtype);
  int64_t offset = 0;
  for (const Ints& position : positions_of(region)) {
    std::ranges::copy(box.bytes().subspan(offset, size), element(region, position).begin());
    offset += size;
  }
}

}  // namespace quantiler::test
