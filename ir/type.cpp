#include <quantiler/ir/error.h>
#include <quantiler/ir/size_limits.h>
#include <quantiler/ir/type.h>

#include <algorithm>

namespace quantiler {
namespace {

void check_rank(size_t rank) {
  if (rank > limits::rank) fail("a tensor has rank {}, and the limit is {}", rank, limits::rank);
}

void check_fits(const TensorAffineType& affine, const TensorType& type) {
  if (!affine.axis() || !type.is_ranked()) return;
  const int axis = *affine.axis();
  const auto reject = [&](const std::string& cause) {
    const std::string origin = to_string(affine.location());
    fail("{}{} does not fit shape {}: {}", to_string(affine), origin.empty() ? "" : " (from " + origin + ")",
         to_string(type.dims()), cause);
  };
  if (axis >= type.rank()) reject(fmt::format("there is no axis {}", axis));
  if (affine.is_dynamic()) return;
  if (affine.block() == 0) {
    if (may_equal(type.dim(axis), affine.grid()[0])) return;
    reject(fmt::format("it has {} scales for {} channels", affine.grid()[0], to_string(type.dim(axis))));
  }
  Dims cells = type.dims();
  cells[axis] = cells[axis].is_static() ? Dim(ceil_div(cells[axis].value(), affine.block())) : Dim::unknown();
  if (!std::ranges::equal(cells, affine.grid(), may_equal)) {
    reject(fmt::format("its scales have shape {}, not {}", to_string(affine.grid()), to_string(cells)));
  }
}

}  // namespace

TensorType::TensorType(DType dtype, Shape shape) : dtype_(dtype), ranked_(true), shape_(std::move(shape)) {
  check_rank(shape_.size());
  element_count(shape_);
}

TensorType TensorType::symbolic(DType dtype, Dims dims) {
  check_rank(dims.size());
  Shape numbers;
  for (const Dim& dim : dims) {
    if (dim.is_static()) numbers.push_back(dim.value());
  }
  TensorType type(dtype, std::move(numbers));
  if (type.shape_.size() < dims.size()) {
    type.shape_.clear();
    type.symbolic_ = std::move(dims);
  }
  return type;
}

TensorType TensorType::unranked(DType dtype) { return TensorType().with_dtype(dtype); }

int TensorType::rank() const {
  if (!ranked_) fail("the rank of {} is unknown", to_string(*this));
  return static_cast<int>(is_static() ? shape_.size() : symbolic_.size());
}

Dim TensorType::dim(int64_t axis) const {
  const int index = normalize_axis(axis, rank());
  return is_static() ? Dim(shape_[index]) : symbolic_[index];
}

Dims TensorType::dims() const { return rank() > 0 && !is_static() ? symbolic_ : Dims(shape_.begin(), shape_.end()); }

const Shape& TensorType::shape() const {
  if (!is_static()) fail("{} has no fixed shape; give the inputs theirs (--shape)", to_string(*this));
  return shape_;
}

int64_t TensorType::size() const { return element_count(shape()); }

TensorType TensorType::with_dtype(DType dtype) const {
  TensorType type = *this;
  type.dtype_ = dtype;
  type.affine_.reset();
  return type;
}

TensorType TensorType::with_affine(std::optional<TensorAffineType> affine) const {
  if (affine) check_fits(*affine, *this);
  TensorType type = with_dtype(affine ? affine->storage() : dtype_);
  type.affine_ = std::move(affine);
  return type;
}

Type::Type(TensorType tensor) {
  auto elements = std::make_shared<std::vector<TensorType>>();
  elements->push_back(std::move(tensor));
  elements_ = std::move(elements);
}

Type Type::tuple(std::vector<TensorType> elements) {
  Type type;
  type.elements_ = std::make_shared<const std::vector<TensorType>>(std::move(elements));
  type.is_tuple_ = true;
  return type;
}

const TensorType& Type::tensor() const {
  if (is_tuple_) fail("a tensor is needed, not the tuple {}; pick an element with `get`", to_string(*this));
  return elements_->front();
}

std::optional<TupleAffineType> Type::tuple_affine() const {
  if (!is_tuple_) return std::nullopt;
  std::vector<TensorAffineType> types;
  for (const TensorType& element : elements()) {
    if (!element.affine()) return std::nullopt;
    types.push_back(*element.affine());
  }
  Location location = types.empty() ? Location() : types[0].location();
  return TupleAffineType(std::move(types), std::move(location));
}

bool operator==(const Type& a, const Type& b) {
  return a.is_tuple_ == b.is_tuple_ && (a.elements_ == b.elements_ || *a.elements_ == *b.elements_);
}

std::string to_string(const TensorType& type) {
  const std::string_view dtype = to_string(type.dtype());
  return fmt::format("{}{}{}", dtype, type.is_ranked() ? to_string(type.dims()) : "[*]",
                     type.affine() ? to_string(*type.affine()).substr(dtype.size()) : "");
}

std::string to_string(const Type& type) {
  std::string text;
  for (const TensorType& element : type.elements()) text += (text.empty() ? "" : ", ") + to_string(element);
  return type.is_tuple() ? "(" + text + ")" : text;
}

}  // namespace quantiler
