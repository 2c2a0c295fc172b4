#include <quantiler/ir/error.h>
#include <quantiler/ir/formats/sealed.h>
#include <quantiler/ir/hasher.h>

namespace quantiler {

ByteWriter SealedFormat::start() const {
  ByteWriter out;
  out.raw(std::as_bytes(std::span(magic)));
  out.u32(version);
  return out;
}

std::vector<std::byte> SealedFormat::finish(ByteWriter out) {
  const Digest digest = digest_of(out.bytes());
  out.u64(digest.high);
  out.u64(digest.low);
  return std::move(out).take();
}

ByteReader SealedFormat::open(const MappedFile& file) const {
  constexpr size_t digest_bytes = 16;
  if (!file.text().starts_with(magic)) fail("{}", foreign);
  if (file.bytes.size() < magic.size() + digest_bytes) fail("the file is cut short; {}", remedy);
  const auto contents = file.bytes.first(file.bytes.size() - digest_bytes);
  ByteReader trailer(file.bytes.last(digest_bytes));
  const Digest stored{.high = trailer.u64(), .low = trailer.u64()};
  if (digest_of(contents) != stored) fail("its checksum is wrong, so the file is damaged or cut short; {}", remedy);

  ByteReader in(contents, file.owner);
  in.raw(magic.size());
  if (const uint32_t found = in.u32(); found != version) {
    fail("it has format version {}, and this release reads version {}; use a later release or {}", found, version,
         remedy);
  }
  return in;
}

}  // namespace quantiler
