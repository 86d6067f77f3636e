// Stan's JSON data format, read as a stream of events.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <map>

#include "base/error.hpp"
#include "io/formats.hpp"
#include "io/numbers.hpp"

namespace stanchion::io {
namespace {

constexpr size_t kDeepestNesting = 200;  // RapidJSON recurses.
constexpr size_t kLongestName = 1000;    // Each member repeats the names above it.

// A variable or a tuple's member: lists nested to a fixed depth around numbers or tuples. One entry gathers a member's
// values from every tuple in an array.
struct Entry {
  enum class Kind { kUnknown, kNumbers, kTuples };

  std::string name;
  Kind kind = Kind::kUnknown;
  std::vector<int64_t> dims;  // -1 until the first list at that depth closes.
  std::vector<int64_t> open;  // The elements so far in each list that is being read.
  NumberList numbers;
  std::map<std::string, Entry> members;
  int64_t tuples = 0;
  int64_t appearances = 0;
  std::string problem;
};

void flatten(Entry& entry, std::vector<int64_t> dims, std::string problem, Data& data) {
  if (problem.empty()) problem = entry.problem;
  dims.insert(dims.end(), entry.dims.begin(), entry.dims.end());
  for (auto& [key, member] : entry.members) flatten(member, dims, problem, data);
  if (!problem.empty()) {
    data[entry.name].problem = problem;
  } else if (entry.kind != Entry::Kind::kTuples) {
    data[entry.name] = entry.numbers.release(std::move(dims), NumberList::Order::kLastIndexFastest);
  }
}

// RapidJSON's Stream and Handler concepts, which fix the names of the public methods.
class JsonReader : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonReader> {
 public:
  // A root without a name is the object of variables.
  JsonReader(TextInput& input, const std::string& root_name) : input_(input) { root_.name = root_name; }

  Entry& read() {
    // RapidJSON 1.1 misrounds some reals, so numbers come as text.
    constexpr unsigned kFlags = rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag;
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(*this, *this);
    if (result.IsError()) {
      std::string_view reason = rapidjson::GetParseError_En(result.Code());
      reason.remove_suffix(reason.ends_with('.'));
      if (input_.at_end()) fail("The file ends too soon");
      // RapidJSON has taken the N for the start of NaN.
      if (result.Code() == rapidjson::kParseErrorValueInvalid && input_.peek() == 'A') {
        fail(fmt::format("NA is not a number. {}", kMissingValueAdvice));
      }
      fail(reason);
    }
    if (!input_.at_end()) fail("The file holds a zero byte");
    return root_;
  }

  char Peek() { return input_.peek(); }
  char Take() { return input_.take(); }
  size_t Tell() { return input_.offset(); }
  static char* PutBegin() { throw InternalError("JSON is not parsed in place"); }
  static void Put(char /*byte*/) { PutBegin(); }
  static size_t PutEnd(char* /*begin*/) { return *PutBegin(); }

  bool Null() { return refuse_element("null", kMissingValueAdvice); }
  bool Bool(bool value) { return refuse_element(value ? "true" : "false", value ? "Write 1" : "Write 0"); }
  bool RawNumber(const char* text, unsigned size, bool /*copy*/) { return add(scan_number({text, size})); }

  bool String(const char* text, unsigned size, bool /*copy*/) {
    const std::string_view string(text, size);
    if (string == "NA") return refuse_element("\"NA\"", kMissingValueAdvice);
    const Number number = scan_number(string);
    if (size == 0 || number.length != size) return refuse_element("a string", "Number the categories from 1");
    const bool is_special = string.find_first_of("0123456789") == std::string_view::npos;
    return is_special ? add(number) : refuse_element("a string", "Write it without quotes");
  }

  bool StartArray() {
    Entry& entry = value_owner();
    descend();
    if (entry.open.size() == entry.dims.size()) {
      if (entry.kind != Entry::Kind::kUnknown) refuse("has a list where earlier elements have none");
      entry.dims.push_back(-1);
    }
    if (!entry.open.empty()) ++entry.open.back();
    entry.open.push_back(0);
    take_leading_numbers();
    return true;
  }

  bool EndArray(unsigned /*size*/) {
    Entry& entry = *path_.back();
    --depth_;
    const int64_t size = entry.open.back();
    int64_t& expected = entry.dims[entry.open.size() - 1];
    if (expected < 0) expected = size;
    if (size != expected)
      refuse(
          fmt::format("is ragged: this list has size {}, and earlier ones {}. Pad the lists to one size, or join them "
                      "and give their sizes",
                      size, expected));
    entry.open.pop_back();
    return true;
  }

  bool StartObject() {
    Entry& entry = *path_.back();
    descend();
    add_element(entry, Entry::Kind::kTuples);
    ++entry.tuples;
    path_.push_back(&entry);  // Key replaces this.
    return true;
  }

  bool Key(const char* text, unsigned size, bool /*copy*/) {
    Entry& tuple = *path_[path_.size() - 2];
    const std::string key(text, size);
    Entry& member = tuple.members[key];
    if (member.name.empty()) member.name = (tuple.name.empty() ? key : tuple.name + "." + key).substr(0, kLongestName);
    path_.back() = &member;
    return ++member.appearances <= tuple.tuples || refuse(kGivenTwice);
  }

  bool EndObject(unsigned size) {
    --depth_;
    path_.pop_back();
    const Entry& tuple = *path_.back();
    if (&tuple == &root_ || !tuple.problem.empty()) return true;
    for (const auto& [key, member] : tuple.members) {
      if (member.appearances < tuple.tuples) return refuse(fmt::format("lacks member {} in some tuples", key));
    }
    return size > 0 || refuse("holds an empty object");
  }

 private:
  [[noreturn]] void fail(std::string_view reason) {
    const std::string& name = path_.back()->name;
    const std::string place = path_.back() == &root_ ? "" : fmt::format(" in or after '{}'", name);
    throw Error(input_.locate(fmt::format("invalid JSON{}: {}", place, reason)));
  }

  void descend() {
    if (++depth_ > kDeepestNesting) fail(fmt::format("Lists or objects are nested more than {} deep", kDeepestNesting));
  }

  Entry& value_owner() {
    Entry& entry = *path_.back();
    if (entry.name.empty() && &entry == &root_) fail("The file must hold one object, such as {\"N\": 2}");
    return entry;
  }

  bool refuse(std::string_view reason) {
    Entry& entry = value_owner();
    if (entry.problem.empty()) entry.problem = input_.locate(fmt::format("'{}' {}", entry.name, reason));
    return true;
  }

  bool refuse_element(std::string_view found, std::string_view advice) {
    const Entry& entry = value_owner();
    if (!entry.problem.empty()) return true;
    std::vector<int64_t> indices = entry.open;
    if (!indices.empty()) ++indices.back();
    const std::string place = indices.empty() ? "" : fmt::format(" at [{}]", fmt::join(indices, ", "));
    return refuse(fmt::format("holds {}{}, not a number. {}", found, place, advice));
  }

  void add_element(Entry& entry, Entry::Kind kind) {
    if (entry.open.size() != entry.dims.size()) refuse("lacks a list where earlier elements have one");
    if (entry.kind != kind && entry.kind != Entry::Kind::kUnknown) refuse("mixes numbers and tuples");
    entry.kind = kind;
    if (!entry.open.empty()) ++entry.open.back();
  }

  bool add(const Number& number) {
    Entry& entry = value_owner();
    add_element(entry, Entry::Kind::kNumbers);
    entry.numbers.push(number);
    return true;
  }

  // Nearly all of a large file is runs of numbers, which RapidJSON would copy twice, byte by byte. This reads them
  // straight from the buffer, and leaves it the last element of the list and anything unusual.
  void take_leading_numbers() {
    constexpr size_t kLookahead = 512;
    const auto skip_space = [](std::string_view text, size_t at) {
      while (at < text.size() && (text[at] == ' ' || text[at] == '\n' || text[at] == '\r' || text[at] == '\t')) ++at;
      return at;
    };
    const auto starts_number = [](std::string_view text, size_t at) {
      at += at < text.size() && text[at] == '-';
      return at < text.size() && text[at] >= '0' && text[at] <= '9';
    };
    for (;;) {
      const std::string_view text = input_.ahead(kLookahead);
      const size_t begin = skip_space(text, 0);
      if (!starts_number(text, begin)) return;
      const Number number = scan_number(text.substr(begin));
      const size_t comma = begin + number.length;
      if (comma == text.size() || text[comma] != ',') return;
      const size_t next = skip_space(text, comma + 1);
      if (next == text.size() || text[next] == ']') return;
      add(number);
      input_.skip(next);
    }
  }

  TextInput& input_;
  Entry root_;
  std::vector<Entry*> path_{&root_};
  size_t depth_ = 0;
};

}  // namespace

Data parse_json(TextInput& input) {
  JsonReader reader(input, "");
  Data data;
  for (auto& [name, variable] : reader.read().members) flatten(variable, {}, "", data);
  return data;
}

Array parse_json_value(TextInput& input, const std::string& name) {
  JsonReader reader(input, name);
  Data data;
  flatten(reader.read(), {}, "", data);
  return std::move(data[name]);
}

}  // namespace stanchion::io
