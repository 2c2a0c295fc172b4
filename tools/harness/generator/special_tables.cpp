// Which special values each op gets. A cell is a number, or one of these, and may be negated:
//   max, min     the largest value; the lowest integer, or the smallest normal float
//   a:b          a draw from a to b; `any` is min:max for integers and 1:max for floats
//   ~a           an integer drawn from -a to a
//   shift        the largest shift that the type allows
//   inf, nan     FP8E4M3 has 0 for inf
//   tiny, ulp    the smallest subnormal (0 except in FP8), and the spacing at max
//   odd, even    a small whole float, drawn
//   ^a, <a       twice a as the type holds it, and a itself; both stop at max
#include <quantiler/tools/harness/generator/generators.h>

namespace quantiler::generator {
namespace {

struct Entry {
  std::string_view names;  ///< Of ops, or of one test set.
  std::string_view rows;
  Dialect since = Dialect::v2024;
};

constexpr std::string_view default_2024 = "0; -0; inf; -inf; nan; min; max;";
constexpr Entry ops_2024[] = {
    {"EQUAL GREATER GREATER_EQUAL", "0 -0; inf -inf;"},
    {"ADD", "max 1; inf -inf;"},
};

constexpr std::string_view float_default = "0; -0; inf; -inf; min; -min; max; -max; tiny; -tiny; 1; -1; nan;";
constexpr Entry float_ops[] = {
    {"EQUAL GREATER GREATER_EQUAL",
     "inf inf; -inf -inf; inf -inf; -inf inf; -0 0; 0 -0; nan any; any nan; nan inf; inf nan; nan -inf; -inf nan; "
     "nan nan;"},
    {"ADD",
     "ulp:max max; -max -ulp:max; max ulp; -ulp -max; inf -inf; inf inf; -inf -inf; inf any; any -inf; nan any; "
     "any nan;"},
    {"SUB",
     "max -ulp:max; -max ulp:max; max -ulp; -ulp max; inf inf; -inf -inf; inf -inf; -inf inf; inf any; -inf any; "
     "any inf; any -inf; nan any; any nan;"},
    {"MUL",
     "max 2:max; -max -2:max; -max 2:10; max -2:10; inf 0; -inf 0; inf -0; -inf -0; inf inf; -inf -inf; inf -inf; "
     "-inf inf; nan any; any nan;"},
    {"POW",
     "min:max 2.71828; min:max -2.71828; min:max 1.41421; min:max -1.41421; max 2:max; max odd; max even; 0 1; 0 2; "
     "0 max; 10 0; max 0;"},
    {"MAXIMUM MINIMUM", "0 -0; inf -inf; min -min; max -max; any nan; nan -any;"},
    {"CONV2D CONV3D DEPTHWISE_CONV2D TRANSPOSE_CONV2D AVG_POOL2D AVG_POOL2D_ADAPTIVE MATMUL REDUCE_SUM REDUCE_PRODUCT",
     "0 -0 0; inf -inf 1; nan 1 1; min min 0; 1 min min;"},
    // Twice the largest value of each type that a cast may give: two FP8, two FP6, FP4, BF16, FP16 and FP32.
    {"CAST",
     "0; -0; inf; -inf; min; -min; max; -max; nan; <896; <114688; <15; <56; <12; max; <131008; max; "
     "-<896; -<114688; -<15; -<56; -<12; -max; -<131008; -max;",
     Dialect::v2026},
};
constexpr Entry float_sets[] = {
    {"CAST_FP_TO_INT",
     "0; -0; 0.5; -0.5; 1.5; -1.5; inf; -inf; min; -min; max; -max; ^127; ^32767; ^2147483647; -<256; -<65536; "
     "-<4294967296;"},
    {"REDUCE_PRODUCT_OVERFLOW_INF", "max; 2; 1;", Dialect::v2026},
    {"REDUCE_PRODUCT_UNDERFLOW_ZERO", "min; min; 1;", Dialect::v2026},
    {"REDUCE_PRODUCT_SUBNORMAL_INTERMEDIATE", "min; 0.5; max; 0.5; 1;", Dialect::v2026},
};

constexpr std::string_view integer_default = "0; min; max; -max; 1; -1; any;";
constexpr Entry integer_ops[] = {
    {"EQUAL GREATER GREATER_EQUAL BITWISE_AND BITWISE_OR BITWISE_XOR MAXIMUM MINIMUM",
     "max 0; 0 max; min 0; 0 min; 0 any; any 0; max any; any max; min any; any min; 0 0;"},
    {"LOGICAL_LEFT_SHIFT LOGICAL_RIGHT_SHIFT ARITHMETIC_RIGHT_SHIFT",
     "max 0:shift; max 0; max shift; 0 0:shift; 0 0; 0 shift; min 0:shift; min 0; min shift; any 0; any shift;"},
    {"MUL",
     "max 0; max 1; max -1; min 0; min 1; 0 max; 0 min; 0 any; 1 max; 1 min; 1 any; -1 max; -1 0:max; -1 -0:max; "
     "any 0; any 1; 0:max -1; -0:max -1;"},
    {"ADD",
     "max min; max -max; -max max; max 0; max min:0; min max; min 0; min 0:max; 0 max; 0 min; min:0 max; 0:max min;"},
    {"SUB", "max max; max 0; max 0:max; 0 max; -1 min; 0:max max; min:0 min; min min; min 0; min -1; min min:0;"},
    {"INTDIV", "0 max; 0 min; 0 any; max 1; max 1:max; max -1:max; min 1:max; min 1; -max -1:max; any max; any min;"},
    {"ABS NEGATE", "0; max; -max; 1; -1; ~max;"},
    {"RESCALE",
     "-2 0 2 0 0; -2 max 2 0 0; 1 0 2 0 0; 1 max 2 0 0; min 0 62 0 0; min max 62 0 0; max 0 62 0 0; max max 62 0 0;"},
};
constexpr Entry integer_sets[] = {
    {"ALL_MAX_VALUES", "max;"},
    {"ALL_LOWEST_VALUES", "min;"},
    {"ALL_ZEROES", "0;"},
    {"ALL_SMALL_VALUES", "~2;"},
    {"FIRST_MAX_THEN_ZEROES", "max; 0;"},
    {"FIRST_LOWEST_THEN_ZEROES", "min; 0;"},
    {"FIRST_MAX_THEN_MINUS_ONES", "max; -1;"},
    {"FIRST_LOWEST_THEN_PLUS_ONES", "min; 1;"},
};

using Entries = std::span<const Entry>;

const Entry* find_entry(Entries entries, std::string_view name, Dialect dialect) {
  for (const Entry& entry : entries) {
    if (entry.since <= dialect && is_listed(name, entry.names)) return &entry;
  }
  return nullptr;
}

SpecialTable table_of_op(const Config& config, Entries ops, std::string_view otherwise) {
  const Entry* entry = find_entry(ops, config.op, config.dialect);
  return {.rows = entry != nullptr ? entry->rows : otherwise, .has_operands = entry != nullptr};
}

}  // namespace

SpecialTable choose_special_table(const Config& config, const std::optional<json::Cursor>& info) {
  if (config.dialect == Dialect::v2024) return table_of_op(config, ops_2024, default_2024);
  const bool is_float = config.type.is_float();
  if (const std::optional<json::Cursor> set = info ? info->find("special_test_set") : std::nullopt) {
    const std::string& name = read_text(*set);
    const Entry* for_floats = find_entry(float_sets, name, config.dialect);
    const Entry* for_integers = find_entry(integer_sets, name, config.dialect);
    if (const Entry* entry = is_float ? for_floats : for_integers) {
      return {.rows = entry->rows, .has_one_first_row = name.starts_with("FIRST_")};
    }
    if (for_floats != nullptr || for_integers != nullptr) {
      set->fail_here(fmt::format("{} is for {}, not for {}", name, is_float ? "integers" : "floats", config.type.name));
    }
  }
  return is_float ? table_of_op(config, float_ops, float_default) : table_of_op(config, integer_ops, integer_default);
}

}  // namespace quantiler::generator
