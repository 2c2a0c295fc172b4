// Writes a TFLite model with one subgraph, and a second one that sets its variables if it has any.
#pragma once

#include <quantiler/ir/graph.h>

#include <variant>

namespace quantiler::tflite {

/// The fields of an op's options table, from slot 0 on. An enum or a bool is an int8_t.
using OptionValues = std::vector<std::variant<int8_t, int32_t, float, std::string>>;

struct WrittenFile {
  std::string bytes;
  std::map<std::string, Label> labels;  ///< By the name that a tensor has in the file.
};

/// Tensors are known by their index.
class FileWriter {
 public:
  /// With data, it is a constant.
  int64_t add_tensor(TensorType type, Tensor data = {});
  /// Gives the op's one result.
  int64_t add_op(std::string_view builtin, Ints inputs, TensorType result, OptionValues options = {});
  int64_t add_input(std::string name, TensorType type);
  /// The tensor must not be an input or an output yet.
  void add_output(std::string name, int64_t tensor);
  /// Gives the handle of a resource variable, which holds `start` before the first run.
  int64_t add_variable(const std::string& name, const TensorType& type, Tensor start);
  void assign_variable(int64_t handle, int64_t tensor);

  const TensorType& type(int64_t tensor) const { return main_.tensors[tensor].type; }
  bool is_port(int64_t tensor) const { return main_.tensors[tensor].port.has_value(); }
  /// The tensor takes the label's name, with a suffix if that is taken.
  void set_label(int64_t tensor, Label label) { main_.tensors[tensor].label = std::move(label); }

  /// Fails past the 2 GB that a file holds.
  WrittenFile finish() const;

 private:
  struct Entry {
    TensorType type;
    Tensor data;
    Label label;
    std::optional<std::string> port;
    bool is_handle = false;
  };
  struct Call {
    std::string builtin;
    Ints inputs;
    Ints outputs;
    OptionValues options;
  };
  struct Subgraph {
    std::deque<Entry> tensors;  // References to types stay valid.
    std::vector<Call> operators;
    Ints inputs;
    Ints outputs;

    int64_t add(Entry entry);
    int64_t add_handle(const std::string& variable);
    std::vector<std::string> unique_names() const;
  };
  class Serializer;

  Subgraph main_;
  Subgraph initializer_;
};

}  // namespace quantiler::tflite
