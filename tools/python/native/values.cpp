// The library leaves weights in the files that it maps. Values in Python outlive their files, which a training loop
// overwrites in place, so all that is read here is copied.
#include <quantiler/ir/error.h>
#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/binary_graph.h>
#include <quantiler/ir/state.h>
#include <quantiler/ir/structural/equal.h>
#include <quantiler/ir/structural/hash.h>
#include <quantiler/tools/driver/calibrate.h>
#include <quantiler/tools/driver/inspect.h>
#include <quantiler/tools/driver/internal/contents.h>
#include <quantiler/tools/driver/internal/edit_records.h>
#include <quantiler/tools/driver/internal/handles.h>
#include <quantiler/tools/driver/internal/messages.h>

#include "bindings.h"
#include "gil.h"
#include "options.h"

namespace quantiler::python {
namespace {

using driver::Model;
using driver::Statistics;

TensorAffineType make_affine(const std::string& storage, const std::vector<float>& scales, const Ints& zero_points,
                             std::optional<int> axis, int64_t block, const Shape& grid) {
  const DType dtype = parse_dtype(storage).value_or(DType::unknown);
  if (!axis) return TensorAffineType::per_tensor(dtype, scales.at(0), zero_points.at(0));
  if (block == 0) return TensorAffineType::per_axis(dtype, scales, zero_points, *axis);
  return TensorAffineType::blocked(dtype, scales, zero_points, *axis, block, grid);
}

void bind_affine(nb::module_& module) {
  nb::class_<TensorAffineType>(module, "Affine")
      .def_static("make", make_affine, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("storage", [](const TensorAffineType& type) { return std::string(to_string(type.storage())); })
      .def("axis", &TensorAffineType::axis)
      .def("block", &TensorAffineType::block)
      .def("grid", &TensorAffineType::grid)
      .def("scale", &TensorAffineType::scale)
      .def("zero_point", &TensorAffineType::zero_point)
      .def("scales", &TensorAffineType::scales)
      .def("zero_points", &TensorAffineType::zero_points)
      .def("equals", [](const TensorAffineType& a, const TensorAffineType& b) { return a == b; })
      .def("digest", [](const TensorAffineType& type) { return structural_hash(type).low; })
      .def("text", [](const TensorAffineType& type) { return to_string(type); });
}

std::string listing_of(const Graph& graph, const std::string& kind) {
  if (kind == "types") return driver::type_listing(graph);
  if (kind == "graph") return driver::graph_listing(graph);
  if (kind == "dot") return driver::to_dot(graph);
  fail("there is no listing '{}'; types, graph, dot and schedule would work", kind);
}

std::vector<std::pair<std::string, std::string>> typed_names(const Graph& graph, const std::vector<Port>& ports) {
  std::vector<std::pair<std::string, std::string>> named;
  named.reserve(ports.size());
  for (const Port& port : ports) named.emplace_back(port.name, to_string(graph[port.value].type));
  return named;
}

std::vector<Port> state_inputs(const Graph& graph) {
  std::vector<Port> ports;
  for (const StatePorts& state : state_ports(graph)) ports.push_back(graph.inputs()[state.input]);
  return ports;
}

using Difference = std::tuple<std::string, std::string, std::string, std::string, std::string>;

std::optional<Difference> first_difference(const Graph& left, const Graph& right) {
  const std::optional<Mismatch> found = first_mismatch(left, right);
  if (!found) return std::nullopt;
  return Difference{found->path, found->left, found->right, found->left_node ? describe(left, *found->left_node) : "",
                    found->right_node ? describe(right, *found->right_node) : ""};
}

void bind_graph(nb::module_& module) {
  nb::class_<Graph>(module, "Graph")
      .def("inputs", [](const Graph& graph) { return typed_names(graph, given_inputs(graph)); })
      .def("outputs", [](const Graph& graph) { return typed_names(graph, shown_outputs(graph)); })
      .def("state", [](const Graph& graph) { return typed_names(graph, state_inputs(graph)); })
      .def("digest", [](const Graph& graph) { return without_gil([&] { return to_string(structural_hash(graph)); }); })
      .def("difference", [](const Graph& left,
                            const Graph& right) { return without_gil([&] { return first_difference(left, right); }); })
      .def("listing", [](const Graph& graph,
                         const std::string& kind) { return without_gil([&] { return listing_of(graph, kind); }); })
      .def("scale_history", [](const Graph& graph, const std::string& name) {
        return without_gil([&] { return driver::scale_history(graph, name); });
      });
}

/// What models, programs and statistics all have.
template <typename T>
nb::class_<T> bind_stored(nb::module_& module, const char* name) {
  nb::class_<T> bound(module, name);
  bound.def("save", [](const T& value, const std::string& path) { run_without_gil([&] { value.save(path); }); });
  return bound;
}

/// What those have that are stored in one format.
template <typename T>
nb::class_<T> bind_sealed(nb::module_& module, const char* name) {
  return bind_stored<T>(module, name)
      .def_static("load",
                  [](const std::string& path) {
                    return without_gil([&] { return T::from_bytes(read_file(path).bytes, path); });
                  })
      .def_static(
          "from_bytes",
          [](const nb::bytes& bytes) { return without_gil([view = view_of(bytes)] { return T::from_bytes(view); }); })
      .def("to_bytes", [](const T& value) { return to_bytes(without_gil([&] { return value.to_bytes(); })); });
}

driver::ModelFormat model_format(const std::string& name) {
  if (name == "onnx") return driver::ModelFormat::onnx;
  if (name == "qir") return driver::ModelFormat::qir;
  if (name == "json") return driver::ModelFormat::json;
  fail("cannot write a model as '{}'; onnx, qir and json would work", name);
}

/// The graph as a program stores it, which is exact, compact and has a version, and then its TFLite file if any.
std::vector<std::byte> packed(const Model& model) {
  ByteWriter out;
  driver::about_file(model.impl().name, [&] { write_graph(out, model.graph()); });
  const std::optional<MappedFile>& tflite_file = model.impl().tflite_file;
  out.string(tflite_file ? tflite_file->text() : "");
  return std::move(out).take();
}

Model unpacked(std::vector<std::byte> bytes, const std::string& name) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  ByteReader in(*owner, owner);
  Model::Impl model{.name = name, .graph = read_graph(in)};
  if (const std::string_view file = in.string(); !file.empty())
    model.tflite_file = driver::copy_of(std::as_bytes(std::span(file)));
  return std::move(model).as_model();
}

Model read_model(const std::string& name, const std::optional<nb::bytes>& bytes, const driver::Edits& edits) {
  if (bytes) return without_gil([&, view = view_of(*bytes)] { return driver::load_edited(view, edits, name); });
  return without_gil([&] { return unpacked(packed(driver::load_edited(name, edits)), name); });
}

void bind_model(nb::module_& module) {
  bind_stored<Model>(module, "Model")
      .def_static(
          "read",
          [](const std::string& name, const std::optional<nb::bytes>& bytes, const nb::dict& options) {
            return read_model(name, bytes, Options(options).edits());
          },
          nb::arg(), nb::arg().none(), nb::arg())
      .def_static(
          "read_as_source",
          [](const std::string& name, const std::optional<nb::bytes>& bytes, const driver::Program& program) {
            return read_model(name, bytes, driver::edits_of(program));
          },
          nb::arg(), nb::arg().none(), nb::arg())
      .def_static(
          "unpack",
          [](const nb::bytes& bytes, const std::string& name) {
            return without_gil([&, view = view_of(bytes)] { return unpacked({view.begin(), view.end()}, name); });
          })
      .def("pack", [](const Model& model) { return to_bytes(without_gil([&] { return packed(model); })); })
      .def("edited",
           [](const Model& model, const nb::dict& options) {
             return without_gil([&, edits = Options(options).edits()] { return driver::edited(model, edits); });
           })
      .def("as_source",
           [](const Model& model, const driver::Program& program) {
             const driver::Edits edits = driver::edits_of(program);
             if (!has_any(edits) || has_any(driver::recorded_edits(model.graph()))) return model;
             return without_gil([&] { return driver::edited(model, edits); });
           })
      .def("to_bytes",
           [](const Model& model, const std::string& format) {
             return to_bytes(without_gil([&] { return model.to_bytes(model_format(format)); }));
           })
      .def("name", [](const Model& model) { return model.impl().name; })
      .def("graph", &Model::graph, nb::rv_policy::reference_internal)
      .def("inspect", [](const Model& model) { return without_gil([&] { return to_json(driver::inspect(model)); }); });
}

using Spec = std::tuple<std::string, std::string, Shape, std::optional<TensorAffineType>>;

std::vector<Spec> spec_tuples(const std::vector<driver::TensorSpec>& specs) {
  std::vector<Spec> tuples;
  tuples.reserve(specs.size());
  for (const driver::TensorSpec& spec : specs) {
    const bool is_known = spec.affine && !spec.affine->is_dynamic();
    tuples.emplace_back(spec.name, numpy_name(spec.dtype), spec.shape, is_known ? spec.affine : std::nullopt);
  }
  return tuples;
}

std::string schedule_of(const driver::Program& program) {
  std::string text = driver::schedule_listing(program);
  for (const std::string& draw : driver::draw_listing(program)) text += fmt::format("draw {}\n", draw);
  return text;
}

void bind_program(nb::module_& module) {
  using driver::Program;
  bind_sealed<Program>(module, "Program")
      .def("inputs", [](const Program& program) { return spec_tuples(program.inputs()); })
      .def("outputs", [](const Program& program) { return spec_tuples(program.outputs()); })
      .def("state", [](const Program& program) { return spec_tuples(driver::state_of(program)); })
      .def("target", &Program::target)
      .def("graph", &Program::graph, nb::rv_policy::reference_internal)
      .def("schedule", [](const Program& program) { return without_gil([&] { return schedule_of(program); }); })
      .def("inspect",
           [](const Program& program) { return without_gil([&] { return to_json(driver::inspect(program)); }); });
}

void bind_statistics(nb::module_& module) {
  bind_sealed<Statistics>(module, "Statistics")
      .def_static(
          "merge",
          [](const std::vector<Statistics>& parts) { return without_gil([&] { return Statistics::merge(parts); }); })
      .def("samples", &Statistics::samples)
      .def("is_positional", &Statistics::is_positional);
}

}  // namespace

void bind_values(nb::module_& module) {
  bind_affine(module);
  bind_graph(module);
  bind_program(module);
  bind_model(module);
  bind_statistics(module);
  module.def("is_program", [](const nb::bytes& start) { return driver::sniffed_extension(view_of(start)) == ".qtp"; });
}

}  // namespace quantiler::python
