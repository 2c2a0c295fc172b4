#include <quantiler/backends/sim/trace.h>
#include <quantiler/ir/formats/json/document.h>
#include <quantiler/ir/program/storage.h>

#include <algorithm>
#include <map>

namespace quantiler {
namespace {

constexpr size_t longest_name = 120;

enum class Track { stages = 1, dma = 2, compute = 3 };

/// A JSON string of a name, which may be any bytes.
std::string literal(std::string name) {
  if (name.size() > longest_name) {
    size_t end = longest_name;
    while (end > 0 && (static_cast<unsigned char>(name[end]) & 0xC0U) == 0x80U) --end;  // Not inside a character.
    name.replace(end, std::string::npos, "...");
  }
  if (std::optional<std::string> quoted = json::quote(name)) return std::move(*quoted);
  std::ranges::replace_if(name, [](unsigned char letter) { return letter >= 0x80; }, '?');
  return json::quote(name).value_or("\"\"");
}

std::string name_of(const Graph& graph, Value value) {
  const std::string_view label = std::string_view(graph[value].label.name).substr(0, longest_name);
  if (label.empty()) return fmt::format("{} %{}", graph.op(value).name(), value.index);
  return fmt::format("{} '{}'", graph.op(value).name(), label);
}

std::string name_of(const Graph& graph, const TracedStep& step) {
  std::string_view verb;
  if (step.kind == StepKind::load) verb = "load ";
  if (step.kind == StepKind::store) verb = "store ";
  if (step.kind == StepKind::move) verb = "move ";
  return fmt::format("{}{}", verb, name_of(graph, step.value));
}

std::string name_of(const Graph& graph, const Stage& stage, size_t number) {
  std::string name = fmt::format("stage {}", number);
  std::string_view separator = ": ";
  for (const Step& step : stage.steps) {
    if (name.size() > longest_name) break;
    if (step.kind == StepKind::host) {
      name += fmt::format("{}{} on the host", separator, name_of(graph, step.node));
    } else if (computes(step)) {
      name += fmt::format("{}{}", std::exchange(separator, ", "), name_of(graph, stage.buffers[step.buffer].value));
    }
  }
  return name;
}

/// How many addresses the spans cover between them.
int64_t covered_bytes(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::begin);
  int64_t bytes = 0;
  int64_t reached = 0;
  for (const Span& span : spans) {
    bytes += std::max<int64_t>(span.end - std::max(span.begin, reached), 0);
    reached = std::max(reached, span.end);
  }
  return bytes;
}

/// For each stage, the bytes of the resident tensors that it does not touch, and that wait for a later one.
Ints waiting_bytes(const Program& program) {
  const std::vector<Stage>& stages = program.schedule.stages;
  const Values owners = storage_owners(program.graph);
  std::map<std::pair<uint32_t, int64_t>, size_t> last_stages;  // By owner and address.
  Ints bytes(stages.size());
  for (size_t number = 0; number < stages.size(); ++number) {
    const Stage& stage = stages[number];
    std::vector<bool> is_filled(stage.buffers.size());
    for (const Step& step : stage.steps) {
      if (step.kind != StepKind::host && step.kind != StepKind::store) is_filled[step.buffer] = true;
    }
    for (size_t index = 0; index < stage.buffers.size(); ++index) {
      const Buffer& buffer = stage.buffers[index];
      if (!buffer.is_resident) continue;
      size_t& last = last_stages.try_emplace({owners[buffer.value.index].index, buffer.address}, number).first->second;
      if (last < number && !is_filled[index]) {
        bytes[last + 1] += room_bytes(program.graph, buffer);
        bytes[number] -= room_bytes(program.graph, buffer);
      }
      last = number;
    }
  }
  for (size_t number = 1; number < bytes.size(); ++number) bytes[number] += bytes[number - 1];
  return bytes;
}

class TraceWriter {
 public:
  explicit TraceWriter(const Program& program) : graph_(program.graph) {
    text_ = fmt::format(R"({{"otherData": {{"version": 1, "target": {}, )"
                        R"("time": "A microsecond stands for one cycle. Cycles are estimates."}},)"
                        "\n\"traceEvents\": [\n"
                        R"({{"ph":"M","pid":1,"name":"process_name","args":{{"name":"Simulator, estimated cycles"}}}})",
                        literal(program.target.name));
    name_track(Track::stages, "Stages");
    name_track(Track::dma, "DMA");
    name_track(Track::compute, "Compute");
  }

  void add_stage(const std::string& name, const TracedStage& stage) {
    add_span(Track::stages, name, stage.start, stage.end - stage.start, "");
    for (const TracedStep& step : stage.steps) {
      add_span(step.is_dma ? Track::dma : Track::compute, name_of(graph_, step), step.start, step.cycles,
               step.is_dma ? fmt::format(R"("bytes":{})", step.bytes) : "");
    }
    add_omitted(Track::dma, stage.omitted_transfers);
    add_omitted(Track::compute, stage.omitted_kernels);
  }

  void add_scratchpad_use(int64_t cycle, int64_t bytes) {
    add(fmt::format(R"("ph":"C","pid":1,"name":"Scratchpad","ts":{},"args":{{"bytes":{}}})", cycle, bytes));
  }

  std::string finish() && { return std::move(text_ += "\n]}\n"); }

 private:
  void add(const std::string& members) { text_ += ",\n{" + members + "}"; }

  void name_track(Track track, std::string_view name) {
    add(fmt::format(R"("ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":"{}"}})", static_cast<int>(track),
                    name));
  }

  void add_span(Track track, const std::string& name, int64_t start, int64_t cycles, const std::string& arguments) {
    add(fmt::format(R"("ph":"X","pid":1,"tid":{},"name":{},"ts":{},"dur":{},"args":{{{}}})", static_cast<int>(track),
                    literal(name), start, cycles, arguments));
  }

  void add_omitted(Track track, const OmittedSteps& omitted) {
    if (omitted.count == 0) return;
    add_span(track, fmt::format("{} more", omitted.count), omitted.start, omitted.end - omitted.start,
             fmt::format(R"("steps":{},"busy_cycles":{})", omitted.count, omitted.cycles));
  }

  const Graph& graph_;
  std::string text_;
};

}  // namespace

std::string chrome_trace(const Program& program, const Trace& trace) {
  const Ints waiting = waiting_bytes(program);
  TraceWriter writer(program);
  for (size_t number = 0; number < trace.size(); ++number) {
    const Stage& stage = program.schedule.stages.at(number);
    writer.add_stage(name_of(program.graph, stage, number), trace[number]);
    if (trace[number].end == trace[number].start) continue;
    writer.add_scratchpad_use(trace[number].start, covered_bytes(trace[number].scratchpad) + waiting[number]);
  }
  writer.add_scratchpad_use(trace.empty() ? 0 : trace.back().end, 0);
  return std::move(writer).finish();
}

}  // namespace quantiler
