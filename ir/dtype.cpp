#include <quantiler/ir/dtype.h>
#include <quantiler/ir/error.h>

#include <array>
#include <limits>

namespace quantiler {
namespace {

enum class Kind { none, boolean, signed_integer, unsigned_integer, real };

struct Facts {
  std::string_view name;
  int bits;
  int bytes;
  Kind kind;
};

constexpr std::array<Facts, 17> all_facts{{
    {"unknown", 0, 0, Kind::none},
    {"bool", 1, 1, Kind::boolean},
    {"i4", 4, 1, Kind::signed_integer},
    {"u4", 4, 1, Kind::unsigned_integer},
    {"i8", 8, 1, Kind::signed_integer},
    {"u8", 8, 1, Kind::unsigned_integer},
    {"i16", 16, 2, Kind::signed_integer},
    {"u16", 16, 2, Kind::unsigned_integer},
    {"i32", 32, 4, Kind::signed_integer},
    {"u32", 32, 4, Kind::unsigned_integer},
    {"i48", 48, 8, Kind::signed_integer},
    {"i64", 64, 8, Kind::signed_integer},
    {"u64", 64, 8, Kind::unsigned_integer},
    {"f16", 16, 2, Kind::real},
    {"bf16", 16, 2, Kind::real},
    {"f32", 32, 4, Kind::real},
    {"f64", 64, 8, Kind::real},
}};

const Facts& facts(DType dtype) { return all_facts.at(static_cast<size_t>(dtype)); }

}  // namespace

std::string_view to_string(DType dtype) { return facts(dtype).name; }

std::optional<DType> parse_dtype(std::string_view name) {
  for (size_t index = 0; index < all_facts.size(); ++index) {
    if (all_facts[index].name == name) return static_cast<DType>(index);
  }
  return std::nullopt;
}

int bit_width(DType dtype) { return facts(dtype).bits; }
int byte_size(DType dtype) { return facts(dtype).bytes; }
bool is_float(DType dtype) { return facts(dtype).kind == Kind::real; }
bool is_signed(DType dtype) { return facts(dtype).kind == Kind::signed_integer || is_float(dtype); }

bool is_integer(DType dtype) {
  return facts(dtype).kind == Kind::signed_integer || facts(dtype).kind == Kind::unsigned_integer;
}

int64_t highest(DType dtype) {
  if (!is_integer(dtype) && dtype != DType::boolean) fail("{} is not an integer type", to_string(dtype));
  const int value_bits = bit_width(dtype) - (is_signed(dtype) ? 1 : 0);
  return value_bits >= 63 ? std::numeric_limits<int64_t>::max() : (int64_t{1} << value_bits) - 1;
}

int64_t lowest(DType dtype) { return is_signed(dtype) ? -highest(dtype) - 1 : 0; }

}  // namespace quantiler
