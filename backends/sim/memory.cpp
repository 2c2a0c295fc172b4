#include <quantiler/backends/sim/memory.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace quantiler::sim {
namespace {

/// Added to the tag of a byte that a transfer in flight will bring.
constexpr Tag undelivered = Tag{1} << 31U;
/// Loops over this many tags have a fixed length, which lets the compiler vectorise them.
constexpr Tag block = 32;

bool counts_up(const Tag* tags, int64_t size, Tag first) {
  Tag differences = 0;
  for (; size >= block; size -= block, tags += block, first += block) {
    for (Tag index = 0; index < block; ++index) differences |= tags[index] ^ (first + index);
  }
  for (Tag index = 0; index < size; ++index) differences |= tags[index] ^ (first + index);
  return differences == 0;
}

void count_up(Tag* tags, int64_t size, Tag first) {
  for (; size >= block; size -= block, tags += block, first += block) {
    for (Tag index = 0; index < block; ++index) tags[index] = first + index;
  }
  for (Tag index = 0; index < size; ++index) tags[index] = first + index;
}

/// Calls visit(start, count) for each row of the box, where a row takes in all axes from `first_joined` on.
template <typename Visit>
void for_each_row(const Box& box, int first_joined, const Visit& visit) {
  if (box.volume() == 0) return;
  int64_t count = 1;
  for (int axis = first_joined; axis < box.rank; ++axis) count *= box.axes[axis].size();
  Room::Index index = corner(box);
  while (true) {
    visit(index, count);
    int axis = first_joined - 1;
    for (; axis >= 0 && ++index[axis] == box.axes[axis].end; --axis) index[axis] = box.axes[axis].begin;
    if (axis < 0) return;
  }
}

void expect_held(const Room& room, const Box& box) {
  if (!room.held().contains(box)) fail("it needs {} of a buffer that holds {}", to_string(box), to_string(room.held()));
}

}  // namespace

Memory::Memory(std::string name, int64_t size) : name_(std::move(name)), size_(size) {
  // calloc leaves untouched pages unmapped, so a large scratchpad costs only what is used.
  const int64_t tags_start = round_up(size + 1, alignof(std::max_align_t));
  storage_.reset(std::calloc(tags_start + size * sizeof(Tag), 1), std::free);
  if (!storage_) fail("this machine has too little memory to simulate the {} bytes of {}", size, name_);
  bytes_ = static_cast<std::byte*>(storage_.get());
  tags_ = reinterpret_cast<Tag*>(bytes_ + tags_start);
}

Memory::Memory(const Tensor& tensor)
    : name_("a tensor of the host"),
      size_(std::ssize(tensor.bytes())),
      storage_(std::make_shared<Tensor>(tensor)),
      bytes_(const_cast<std::byte*>(tensor.bytes().data())) {}

void Memory::check_access(int64_t address, int64_t size, bool is_write) const {
  if (address < 0 || size > size_ - address) {
    fail("{} bytes at address {} are outside the {} bytes of {}", size, address, size_, name_);
  }
  for (const Claim& claim : claims_) {
    const int64_t first = std::max(address, claim.bytes.begin);
    if (first >= std::min(address + size, claim.bytes.end) || !(is_write || claim.is_load)) continue;
    fail("it {} byte {} of {} while a {} of %{} is in flight there", is_write ? "writes" : "reads", first, name_,
         claim.is_load ? "load" : "store", claim.value.index);
  }
}

void Memory::fail_to_read(int64_t address, Tag tag) const {
  for (; tags_[address] == tag; ++tag) ++address;
  std::string_view cause = "holds other data";
  if (tags_[address] == tag + undelivered) cause = "a store in flight has not yet written";
  if (tags_[address] == 0) cause = "was never written";
  fail("it reads byte {} of {}, which {}", address, name_, cause);
}

const std::byte* Memory::read(int64_t address, int64_t size, Tag tag) const {
  check_access(address, size, false);
  if (tags_ != nullptr && !counts_up(tags_ + address, size, tag)) fail_to_read(address, tag);
  return at(address);
}

std::byte* Memory::write(int64_t address, int64_t size, Tag tag) {
  check_access(address, size, true);
  if (tags_ == nullptr) fail("it writes to {}", name_);
  count_up(tags_ + address, size, tag);
  high_water_ = std::max(high_water_, address + size);
  return at(address);
}

void Memory::claim(const Claim& claim) {
  check_access(claim.bytes.begin, claim.bytes.size(), claim.is_load);
  claims_.push_back(claim);
}

void Memory::release(const Claim& claim) {
  const auto found = std::ranges::find_if(claims_, [&](const Claim& held) {
    return held.bytes.begin == claim.bytes.begin && held.bytes.end == claim.bytes.end;
  });
  claims_.erase(found);
}

Room::Room(Memory& memory, int64_t address, const Shape& room, const Box& held, const Shape& shape, DType dtype,
           Tag first_tag)
    : memory_(&memory), address_(address), held_(held), element_bytes_(byte_size(dtype)), first_tag_(first_tag) {
  int64_t stride = 1;
  int64_t tensor_stride = 1;
  for (int axis = held.rank - 1; axis >= 0; --axis) {
    if (held.axes[axis].size() > room[axis]) fail("{} overflows a buffer of {}", to_string(held), to_string(room));
    strides_[axis] = std::exchange(stride, stride * room[axis]);
    tensor_strides_[axis] = std::exchange(tensor_stride, tensor_stride * shape[axis]);
  }
}

int64_t Room::address_of(const Index& index) const {
  int64_t offset = 0;
  for (int axis = 0; axis < held_.rank; ++axis) offset += (index[axis] - held_.axes[axis].begin) * strides_[axis];
  return address_ + offset * element_bytes_;
}

Tag Room::tag_of(const Index& index) const {
  int64_t offset = 0;
  for (int axis = 0; axis < held_.rank; ++axis) offset += index[axis] * tensor_strides_[axis];
  return first_tag_ + static_cast<Tag>(offset * element_bytes_);
}

Span Room::addresses_of(const Box& box) const {
  if (box.volume() == 0) return {};
  Index last{};
  for (int axis = 0; axis < box.rank; ++axis) last[axis] = box.axes[axis].end - 1;
  return {address_of(corner(box)), address_of(last) + element_bytes_};
}

int Room::first_joined_axis(const Box& box) const {
  int64_t run = 1;
  int axis = box.rank;
  for (; axis > 0 && strides_[axis - 1] == run && tensor_strides_[axis - 1] == run; --axis) {
    run *= box.axes[axis - 1].size();
  }
  return axis;
}

const std::byte* Room::read_row(const Index& start, int64_t count) const {
  return memory_->read(address_of(start), count * element_bytes_, tag_of(start));
}

std::byte* Room::write_row(const Index& start, int64_t count) const {
  return memory_->write(address_of(start), count * element_bytes_, tag_of(start));
}

void Room::expect_valid(const Box& box) const {
  expect_held(*this, box);
  for_each_row(box, first_joined_axis(box), [&](const Index& start, int64_t count) { read_row(start, count); });
}

void Room::mark_written(const Box& box) const {
  for_each_row(box, first_joined_axis(box), [&](const Index& start, int64_t count) { write_row(start, count); });
}

void Room::mark_undelivered(const Box& box) const {
  Room promised = *this;
  promised.first_tag_ += undelivered;
  promised.mark_written(box);
}

Room::Index corner(const Box& box) {
  Room::Index index{};
  for (int axis = 0; axis < box.rank; ++axis) index[axis] = box.axes[axis].begin;
  return index;
}

int64_t copy_box(const Room& from, const Room& to, const Box& box) {
  expect_held(from, box);
  int64_t moved = 0;
  const int first_joined = std::max(from.first_joined_axis(box), to.first_joined_axis(box));
  for_each_row(box, first_joined, [&](const Room::Index& start, int64_t count) {
    const std::byte* const source = from.read_row(start, count);
    const int64_t size = count * to.element_bytes();
    std::memmove(to.write_row(start, count), source, size);
    moved += size;
  });
  return moved;
}

Box index_box(const Box& box, int axis, int index_rank) {
  Box named{.rank = index_rank};
  std::copy_n(box.axes.begin() + axis, index_rank, named.axes.begin());
  return named;
}

int64_t gather_box(const Room& table, int axis, const Room& indices, DType index_type, const Room& to, const Box& box) {
  const int index_rank = indices.held().rank;
  const int64_t rows = table.held().axes[axis].size();
  expect_held(indices, index_box(box, axis, index_rank));

  Tensor entry(index_type, {});
  int64_t moved = 0;
  const auto fetch = [&](const Room::Index& at, int64_t count) {
    Room::Index index_at{};
    std::copy_n(at.begin() + axis, index_rank, index_at.begin());
    std::memcpy(entry.mutable_bytes().data(), indices.read_row(index_at, 1), indices.element_bytes());
    const int64_t row = entry.integer(0);
    if (row < -rows || row >= rows) fail("index {} is outside an axis of {} positions", row, rows);

    Room::Index table_at = at;
    table_at[axis] = row < 0 ? row + rows : row;
    std::copy(at.begin() + axis + index_rank, at.begin() + box.rank, table_at.begin() + axis + 1);
    const std::byte* const source = table.read_row(table_at, count);
    std::memcpy(to.write_row(at, count), source, count * to.element_bytes());
    moved += count * to.element_bytes();
  };
  const bool rows_are_contiguous = axis + 1 < table.held().rank;
  for_each_row(box, std::max(box.rank - 1, 0), [&](Room::Index at, int64_t count) {
    if (rows_are_contiguous || box.rank == 0) return fetch(at, count);
    for (; count > 0; --count, ++at[box.rank - 1]) fetch(at, 1);
  });
  return moved;
}

}  // namespace quantiler::sim
