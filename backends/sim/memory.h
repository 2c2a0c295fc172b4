// Memory that knows which byte of which tensor each of its bytes holds.
#pragma once

#include <quantiler/ir/program/boxes.h>

#include <memory>

namespace quantiler::sim {

/// Each byte of each tensor has a tag of its own: the tensor's first tag plus the byte's offset. Tags wrap, so past
/// 4 GiB of tensors a fault can go unseen, but a sound schedule is never refused.
using Tag = uint32_t;

class Memory {
 public:
  /// Addresses that a transfer in flight is writing, if it is a load, or else reading.
  struct Claim {
    Span bytes;
    bool is_load = false;
    Value value;
  };

  /// Nothing is written yet.
  Memory(std::string name, int64_t size);
  /// The bytes of a tensor that the host holds. They are all taken to be right, and cannot be written.
  explicit Memory(const Tensor& tensor);

  /// Fails outside the memory, under a load in flight, and unless the bytes were last written with the tags that count
  /// up from `tag`.
  const std::byte* read(int64_t address, int64_t size, Tag tag) const;
  /// Fails outside the memory, and under any transfer in flight. The caller fills in the bytes.
  std::byte* write(int64_t address, int64_t size, Tag tag);
  /// For a kernel, once `read` or `write` has passed all that it will touch.
  std::byte* at(int64_t address) const { return bytes_ + address; }
  /// The end of the highest byte written.
  int64_t high_water() const { return high_water_; }

  /// Fails outside the memory, and if it overlaps another claim, unless both are of stores.
  void claim(const Claim& claim);
  void release(const Claim& claim);

 private:
  void check_access(int64_t address, int64_t size, bool is_write) const;
  [[noreturn]] void fail_to_read(int64_t address, Tag tag) const;

  std::string name_;
  int64_t size_ = 0;
  int64_t high_water_ = 0;
  std::shared_ptr<void> storage_;
  std::byte* bytes_ = nullptr;
  Tag* tags_ = nullptr;
  std::vector<Claim> claims_;
};

/// A box of a tensor, laid out densely in a memory.
class Room {
 public:
  using Index = std::array<int64_t, limits::rank>;

  /// Holds `held` of a tensor of `shape`, from the corner of an array of shape `room`. Fails if it is too large for
  /// that.
  Room(Memory& memory, int64_t address, const Shape& room, const Box& held, const Shape& shape, DType dtype,
       Tag first_tag);

  Memory& memory() const { return *memory_; }
  const Box& held() const { return held_; }
  const Index& strides() const { return strides_; }
  int64_t element_bytes() const { return element_bytes_; }
  std::byte* at(const Index& index) const { return memory_->at(address_of(index)); }

  /// From the first byte of the box to its last.
  Span addresses_of(const Box& box) const;
  /// The first axis from which on `box` is one run of bytes, both here and in the whole tensor.
  int first_joined_axis(const Box& box) const;

  /// `count` elements that are one run.
  const std::byte* read_row(const Index& start, int64_t count) const;
  std::byte* write_row(const Index& start, int64_t count) const;
  /// Fails unless the room holds all the elements of `box`.
  void expect_valid(const Box& box) const;
  void mark_written(const Box& box) const;
  /// For the destination of a transfer in flight. Reading it fails until it is written.
  void mark_undelivered(const Box& box) const;

 private:
  int64_t address_of(const Index& index) const;
  Tag tag_of(const Index& index) const;

  Memory* memory_;
  int64_t address_;
  Box held_;
  int64_t element_bytes_;
  Tag first_tag_;
  Index strides_{};
  Index tensor_strides_{};
};

Room::Index corner(const Box& box);

/// A strided DMA transfer. Gives the number of bytes that it copied.
int64_t copy_box(const Room& from, const Room& to, const Box& box);

/// The indices that `box` of a gather's result needs.
Box index_box(const Box& box, int axis, int index_rank);
/// An indirect DMA transfer, of the slices of `table` along `axis` that `indices` name for `box` of a gather's result.
int64_t gather_box(const Room& table, int axis, const Room& indices, DType index_type, const Room& to, const Box& box);

}  // namespace quantiler::sim
