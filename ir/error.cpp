#include <quantiler/ir/error.h>

namespace quantiler::detail {

void throw_error(fmt::string_view format, fmt::format_args args) { throw Error(fmt::vformat(format, args)); }

}  // namespace quantiler::detail
