// A sealed file that holds the target as JSON, the graph and the schedule.
#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/binary_graph.h>
#include <quantiler/ir/formats/qtp.h>
#include <quantiler/ir/formats/sealed.h>
#include <quantiler/ir/formats/target_json.h>
#include <quantiler/ir/size_limits.h>

#include <tuple>
#include <utility>

namespace quantiler {
namespace {

// As in PNG, the high bit and the line ends show a transfer in text mode.
constexpr SealedFormat qtp{.magic = "\x89QTP\r\n\x1a\n",
                           .version = 1,
                           .foreign = "it is not a Quantiler program; `quantiler compile` makes one",
                           .remedy = "compile the model again"};

struct Writing {
  ByteWriter& out;

  void operator()(const bool& value) { out.boolean(value); }
  void operator()(const int& value) { out.integer(value); }
  void operator()(const int64_t& value) { out.integer(value); }
  void operator()(const Value& value) { out.natural(value.index); }
  void operator()(const StepKind& kind) { out.natural(static_cast<uint64_t>(kind)); }
  template <typename T>
  void operator()(const std::vector<T>& items);
  template <typename Record>
  void operator()(const Record& record);
};

struct Reading {
  ByteReader& in;

  void operator()(bool& value) { value = in.boolean(); }
  void operator()(int& value) {
    const int64_t wide = in.integer();
    if (!std::in_range<int>(wide)) fail("{} is not the number of a loop", wide);
    value = static_cast<int>(wide);
  }
  void operator()(int64_t& value) { value = in.integer(); }
  void operator()(Value& value) { value.index = static_cast<uint32_t>(in.below(limits::nodes, "a value")); }
  void operator()(StepKind& kind) {
    kind = static_cast<StepKind>(in.below(static_cast<uint64_t>(StepKind::view) + 1, "a kind of step"));
  }
  template <typename T>
  void operator()(std::vector<T>& items);
  template <typename Record>
  void operator()(Record& record);
};

/// The stored fields of each record, in order, for both directions. A record starts with the number of its fields, and
/// those that a file lacks keep their defaults, so a list can grow at its end. Any other change takes a new version.
template <typename Record>
auto stored_fields(Record& it) {
  using T = std::remove_const_t<Record>;
  if constexpr (std::is_same_v<T, Loop>) {
    return std::tie(it.extent, it.tile);
  } else if constexpr (std::is_same_v<T, AxisAccess>) {
    return std::tie(it.loop, it.stride, it.offset, it.window, it.divisor);
  } else if constexpr (std::is_same_v<T, Buffer>) {
    return std::tie(it.value, it.parent, it.axes, it.shape, it.is_resident, it.address, it.copies, it.is_flat,
                    it.rolling_axis, it.history);
  } else if constexpr (std::is_same_v<T, Step>) {
    return std::tie(it.kind, it.depth, it.is_after, it.buffer, it.sources, it.summed_loops, it.accumulators, it.node,
                    it.draw_length, it.scratch, it.summed_buffer);
  } else if constexpr (std::is_same_v<T, Stage>) {
    return std::tie(it.loops, it.buffers, it.steps);
  } else if constexpr (std::is_same_v<T, ArenaSlot>) {
    return std::tie(it.value, it.offset);
  } else {
    static_assert(std::is_same_v<T, Schedule>);
    return std::tie(it.stages, it.arena);
  }
}

template <typename T>
void Writing::operator()(const std::vector<T>& items) {
  out.natural(items.size());
  for (const T& item : items) (*this)(item);
}

template <typename Record>
void Writing::operator()(const Record& record) {
  out.natural(std::tuple_size_v<decltype(stored_fields(record))>);
  std::apply([&](const auto&... field) { ((*this)(field), ...); }, stored_fields(record));
}

template <typename T>
void Reading::operator()(std::vector<T>& items) {
  items.resize(in.count());
  for (T& item : items) (*this)(item);
}

template <typename Record>
void Reading::operator()(Record& record) {
  constexpr size_t known = std::tuple_size_v<decltype(stored_fields(record))>;
  const size_t stored = in.count();
  if (stored > known) {
    fail(
        "its schedule has a record of {} fields where this release knows {}; use a later release or compile the model "
        "again",
        stored, known);
  }
  size_t position = 0;
  const auto read_if_stored = [&](auto& field) {
    if (position++ < stored) (*this)(field);
  };
  std::apply([&](auto&... field) { (read_if_stored(field), ...); }, stored_fields(record));
}

/// A program must load with no registry.
void expect_builtin_ops(const Graph& graph) {
  for (const Value value : graph.values()) {
    if (OpRegistry::builtin().make(graph.op(value).name())) continue;
    fail("{}: a program with the op {} runs, but cannot be saved; rewrite it to built-in ops before compiling",
         describe(graph, value), graph.op(value).name());
  }
}

Program read_program(const MappedFile& file) {
  ByteReader in = qtp.open(file);
  Program program;
  Reading read{in};
  program.target = parse_target(in.string(), "its target");
  program.graph = read_graph(in);
  read(program.schedule);
  if (in.remaining() != 0) fail("{} bytes follow the schedule", in.remaining());
  verify(program);
  return program;
}

}  // namespace

std::vector<std::byte> qtp_bytes(const Program& program) {
  expect_builtin_ops(program.graph);
  ByteWriter out = qtp.start();
  Writing write{out};
  out.string(print_target(program.target));
  write_graph(out, program.graph);
  write(program.schedule);
  return SealedFormat::finish(std::move(out));
}

void write_qtp(const Program& program, const std::filesystem::path& path) {
  write_file_atomically(path, qtp_bytes(program));
}

Program read_qtp(const MappedFile& file, const std::string& name) {
  return in_context([&] { return name; }, [&] { return read_program(file); });
}

Program read_qtp(const std::filesystem::path& path) { return read_qtp(read_file(path), path.string()); }

}  // namespace quantiler
