#include <quantiler/ir/error.h>
#include <quantiler/tools/driver/internal/sample_shapes.h>
#include <quantiler/tools/driver/internal/samples.h>

#include "bindings.h"
#include "gil.h"
#include "options.h"

namespace quantiler::python {
namespace {

/// Takes a sample in the forms that a file may have it. The Python layer lets one thread in at a time.
class SampleRunner {
 public:
  SampleRunner(const driver::Program& program, const driver::EngineOptions& engine)
      : program_(program), inputs_(program.inputs()), runner_(program, engine) {}

  Tensors run(Tensors sample) {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      sample.at(i) = in_context([&] { return fmt::format("'{}'", inputs_[i].name); },
                                [&] { return fitted(inputs_[i], sample.at(i)); });
    }
    return runner_.run(sample);
  }
  void reset() { runner_.reset(); }

 private:
  Tensor fitted(const driver::TensorSpec& input, const Tensor& given) const {
    if (driver::rows_in(given.shape(), input.shape) != driver::batch_of(input.shape)) {
      fail("has the shape {}, but a runner takes one sample of {}", to_string(given.shape()), to_string(input.shape));
    }
    return driver::convert_for(program_.graph(), input, given).reshaped(input.shape);
  }

  driver::Program program_;
  std::vector<driver::TensorSpec> inputs_;
  driver::Runner runner_;
};

}  // namespace

void bind_runner(nb::module_& module) {
  nb::class_<SampleRunner>(module, "Runner")
      .def_static(
          "make",
          [](const driver::Program& program, const nb::dict& values) {
            return without_gil([&, engine = Options(values).engine()] { return SampleRunner(program, engine); });
          })
      .def("run",
           [](SampleRunner& runner, const nb::list& arrays) {
             Tensors sample;
             for (const nb::handle array : arrays) sample.push_back(to_tensor(array));
             nb::list outputs;
             for (const Tensor& output : without_gil([&] { return runner.run(sample); }))
               outputs.append(to_array(output));
             return outputs;
           })
      .def("reset", &SampleRunner::reset);
}

}  // namespace quantiler::python
