// The frame of our binary files: a magic, a u32 format version, the contents, and a digest of all that.
// Every version keeps this frame, so that damage can be told from a later release.
#pragma once

#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/bytes.h>

namespace quantiler {

struct SealedFormat {
  std::string_view magic;
  uint32_t version = 1;
  std::string_view foreign;  ///< What to say of a file with another magic.
  std::string_view remedy;   ///< How to make the file again.

  ByteWriter start() const;
  /// Adds the digest.
  static std::vector<std::byte> finish(ByteWriter out);
  /// Checks the frame, and gives a reader at the start of the contents.
  ByteReader open(const MappedFile& file) const;
};

}  // namespace quantiler
