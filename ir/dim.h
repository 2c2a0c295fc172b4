#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace quantiler {

/// One extent of a shape: a number, a polynomial in named symbols, or unknown.
/// Polynomials are kept normalised, so N*(M+1) equals N*M+N. Arithmetic on an unknown gives an unknown.
class Dim {
 public:
  /// The coefficient times the product of the symbols.
  struct Term {
    std::vector<std::string> symbols;  ///< Sorted, with a symbol repeated for each power. Empty for the constant.
    int64_t coefficient = 0;
    bool operator==(const Term&) const = default;
  };

  Dim(int64_t value = 0) : value_(value) {}
  static Dim symbol(std::string name);
  static Dim unknown();

  bool is_static() const { return !terms_; }
  bool is_unknown() const { return terms_ && terms_->empty(); }
  /// Fails unless the extent is a number.
  int64_t value() const;
  /// Sorted by symbols. Empty for zero and for an unknown.
  std::vector<Term> terms() const;

  /// With each symbol replaced.
  Dim substitute(const std::function<Dim(const std::string&)>& value_of) const;
  /// The quotient, if `divisor` divides this polynomial exactly.
  std::optional<Dim> divided_by(const Dim& divisor) const;

  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  /// Structural: two unknowns are equal here, though their values need not be.
  friend bool operator==(const Dim& a, const Dim& b);

 private:
  static Dim from_terms(std::vector<Term> terms);

  int64_t value_ = 0;
  std::shared_ptr<const std::vector<Term>> terms_;
};

using Dims = std::vector<Dim>;

/// False only if the two are different numbers.
bool may_equal(const Dim& a, const Dim& b);
/// 1 for an empty list.
Dim product(const Dims& dims);
/// NumPy's broadcasting. Fails if the shapes cannot agree.
Dims broadcast(const Dims& a, const Dims& b);

/// "7", "2*M*N+N" or "?". A symbol that is no identifier is quoted.
std::string to_string(const Dim& dim);
std::string to_string(const Dims& dims);

}  // namespace quantiler
