#include <quantiler/ir/formats/byte_order_mark.h>
#include <quantiler/ir/formats/json/document.h>
#include <quantiler/ir/size_limits.h>

#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

namespace quantiler::json {
namespace {

using Json = nlohmann::json;

/// Where the last character that the parser has read stands.
struct Progress {
  int line = 1;
  int column = 0;
  bool is_after_newline = false;

  void pass(char c) {
    if (is_after_newline) *this = {.line = line + 1};
    ++column;
    is_after_newline = c == '\n';
  }
};

/// The parser tells its handler no positions, so they are counted as it reads.
struct CountingIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  const char* next;
  Progress* progress;

  // The parser would take a zero byte for the end of the text, but refuses any other control character.
  char operator*() const { return *next == '\0' ? '\x01' : *next; }
  CountingIterator& operator++() {
    progress->pass(*next++);
    return *this;
  }
  bool operator==(const CountingIterator&) const = default;
};

/// The parser's message, less its code, its own idea of the position and the token, which may be huge.
std::string cause_of(std::string_view message) {
  const size_t dash = message.find(" - ");
  message.remove_prefix(dash != std::string_view::npos ? dash + 3 : message.find("] ") + 2);
  constexpr size_t longest = 160;
  return std::string(message.substr(0, std::min(longest, message.find("; last read"))));
}

/// What to do about the slips that people make in JSON, given the parser's cause and the text that it read last.
std::string_view advice_for(std::string_view cause, std::string_view token) {
  if (cause == "unexpected '}'; expected string literal" || cause.starts_with("unexpected ']'; expected '['")) {
    return "; JSON allows no comma after the last item";
  }
  if (cause != "invalid literal") return "";
  if (token.ends_with('/') || token.ends_with('#')) return "; JSON allows no comments";
  if (token.ends_with('N') || token.ends_with('I'))
    return R"(; in place of None, NaN and Infinity, write null, "nan" and "inf")";
  return "; JSON is needed here, with its strings and keys in double quotes";
}

class TreeBuilder {
 public:
  TreeBuilder(const Progress& progress, std::string_view file) : progress_(progress), file_(file) {}

  Item take_root() { return std::move(open_.front().children.front()); }

  bool null() { return add(Kind::null, {}); }
  bool boolean(bool value) { return add(Kind::flag, value ? "true" : "false"); }
  // Only a number with a minus sign comes here.
  bool number_integer(int64_t value) { return add(Kind::number, value == 0 ? "-0" : std::to_string(value)); }
  bool number_unsigned(uint64_t value) { return add(Kind::number, std::to_string(value)); }
  bool number_float(double /*value*/, std::string text) {
    // The parser puts in the decimal point of the locale.
    std::ranges::replace(text, ',', '.');
    // JSON has one kind of number, and Python writes a quotient as 32768.0.
    if (text.ends_with(".0")) text.resize(text.size() - 2);
    return add(Kind::number, std::move(text));
  }
  bool string(std::string& text) { return add(Kind::string, std::move(text)); }
  static bool binary(Json::binary_t& /*bytes*/) { return false; }
  bool key(std::string& key) {
    key_ = std::move(key);
    return true;
  }
  bool start_array(size_t /*count*/) { return open(Kind::list); }
  bool start_object(size_t /*count*/) { return open(Kind::object); }
  bool end_array() { return close(); }
  bool end_object() {
    refuse_repeated_keys(open_.back());
    return close();
  }
  bool parse_error(size_t /*offset*/, const std::string& token, const std::exception& error) const {
    const std::string cause = cause_of(error.what());
    fail_at(progress_.line, std::max(progress_.column, 1), cause + std::string(advice_for(cause, token)));
  }

 private:
  [[noreturn]] void fail_at(int line, int column, std::string_view message) const {
    fail("{}{}{}:{}: {}", file_, file_.empty() ? "" : ":", line, column, message);
  }

  bool add(Kind kind, std::string text) {
    open_.back().children.push_back({.kind = kind, .key = std::exchange(key_, {}), .text = std::move(text)});
    return true;
  }

  bool open(Kind kind) {
    if (std::ssize(open_) > limits::nesting) {
      fail_at(progress_.line, progress_.column, fmt::format("nested more than {} deep", limits::nesting));
    }
    open_.push_back({.kind = kind, .line = progress_.line, .column = progress_.column, .key = std::exchange(key_, {})});
    return true;
  }

  bool close() {
    open_[open_.size() - 2].children.push_back(std::move(open_.back()));
    open_.pop_back();
    return true;
  }

  void refuse_repeated_keys(const Item& object) const {
    std::vector<std::string_view> keys(object.children.size());
    std::ranges::transform(object.children, keys.begin(), &Item::key);
    std::ranges::sort(keys);
    const auto repeat = std::ranges::adjacent_find(keys);
    if (repeat != keys.end()) fail_at(object.line, object.column, fmt::format("the key '{}' is given twice", *repeat));
  }

  const Progress& progress_;
  std::string_view file_;
  std::vector<Item> open_ = std::vector<Item>(1);  // The first holds the root.
  std::string key_;
};

std::string_view name_of(Kind kind) {
  static constexpr std::array<std::string_view, 6> names = {"null",     "true or false", "a number",
                                                            "a string", "a list",        "an object"};
  return names[static_cast<size_t>(kind)];
}

}  // namespace

Item parse_document(std::string_view text, std::string_view file) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    fail("{}{}1:1: the text is UTF-16; save it as UTF-8", file, file.empty() ? "" : ":");
  }
  text = without_byte_order_mark(text);
  Progress progress;
  TreeBuilder builder(progress, file);
  const char* first = std::to_address(text.begin());
  Json::sax_parse(CountingIterator{first, &progress}, CountingIterator{first + text.size(), &progress}, &builder);
  return builder.take_root();
}

std::optional<std::string> quote(std::string_view bytes) {
  try {
    return Json(bytes).dump();
  } catch (const Json::type_error&) {
    return std::nullopt;
  }
}

const Item& Cursor::expect(Kind kind) const {
  if (!is(kind)) fail_here(fmt::format("expected {}, but found {}", name_of(kind), name_of(item_->kind)));
  return *item_;
}

void Cursor::allow_keys(const std::vector<std::string_view>& keys) const {
  for (const Item& child : expect(Kind::object).children) {
    if (std::ranges::find(keys, child.key) != keys.end()) continue;
    std::string known;
    for (const std::string_view key : keys) known.append(known.empty() ? "" : ", ").append(key);
    fail_here(fmt::format("the key '{}' is not known here; the keys are {}", child.key, known));
  }
}

std::optional<Cursor> Cursor::find(std::string_view key) const {
  const std::vector<Item>& children = expect(Kind::object).children;
  const auto child = std::ranges::find(children, key, &Item::key);
  if (child == children.end()) return std::nullopt;
  return Cursor(*child, *this);
}

Cursor Cursor::operator[](std::string_view key) const {
  const std::optional<Cursor> child = find(key);
  if (!child) fail_here(fmt::format("the key '{}' is missing", key));
  return *child;
}

void Cursor::fail_here(std::string_view message) const { fail("{}: {}", position(), message); }

std::string Cursor::position() const {
  std::string path;
  for (const Cursor* step = this; step->parent_ != nullptr; step = step->parent_) {
    const Item& parent = *step->parent_->item_;
    path.insert(0, parent.kind == Kind::list ? fmt::format("[{}]", step->item_ - parent.children.data())
                                             : "." + step->item_->key);
  }
  if (path.starts_with('.')) path.erase(0, 1);
  return fmt::format("{}{}{}", file_, file_.empty() ? "" : ": ", path.empty() ? "the top level" : path);
}

}  // namespace quantiler::json
