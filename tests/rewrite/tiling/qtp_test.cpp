#include <quantiler/backends/sim/simulator.h>
#include <quantiler/ir/evaluate.h>
#include <quantiler/ir/files.h>
#include <quantiler/ir/formats/bytes.h>
#include <quantiler/ir/formats/qtp.h>
#include <quantiler/ir/hasher.h>

#include <fstream>

#include "programs.h"
#include "support/catch.h"
#include "support/graphs.h"
#include "support/random.h"
#include "support/temp_dir.h"

namespace quantiler::test {
namespace {

/// Has a sum in parts, a spilled tensor and a host step.
Program small_program() {
  return tiled(parse(R"(
    graph(%a: i8[1,3,40]{scale=0.5}, %b: i8[1,40,6]{scale=0.5}) {
      %sums = qmatmul %a, %b
      %turned = transpose %sums, perm=[0,2,1]
      %y = dequantize %turned
      return %y
    })"),
               64);
}

class ProgramFile {
 public:
  std::string bytes_of(const Program& program) const {
    write_qtp(program, path_);
    return std::string(read_file(path_).text());
  }
  Program read(const std::string& bytes) const {
    std::filesystem::remove(path_);
    std::ofstream(path_, std::ios::binary) << bytes;
    return read_qtp(path_);
  }

 private:
  TempDir folder_;
  std::filesystem::path path_ = folder_ / "p.qtp";
};

constexpr size_t digest_bytes = 16;

std::string with_fresh_checksum(std::string bytes) {
  bytes.resize(bytes.size() - digest_bytes);
  const Digest digest = digest_of(std::as_bytes(std::span(bytes)));
  ByteWriter trailer;
  trailer.u64(digest.high);
  trailer.u64(digest.low);
  return bytes.append(reinterpret_cast<const char*>(trailer.bytes().data()), trailer.size());
}

TEST_CASE("a program comes back from its file as it was") {
  const ProgramFile file;
  const Program program = tiled(residual_network(), 700);
  const std::string bytes = file.bytes_of(program);
  const Program back = file.read(bytes);
  CHECK(back.target == program.target);
  CHECK(print_schedule(back) == print_schedule(program));
  CHECK(file.bytes_of(back) == bytes);
  check_program(back);
}

/// Written by release 0.1. Users keep such files, so never regenerate it: add one for each new version.
constexpr std::string_view version_1_file =
    "895154500d0a1a0a01000000e4047b0a20202276657273696f6e223a20312c0a2020226e616d65223a20226d6375222c0a20202264657363"
    "72697074696f6e223a2022412033322d626974206d6963726f636f6e74726f6c6c65722c20696e20726f756e6420666967757265732e222c"
    "0a202022737061636573223a205b0a202020207b226e616d65223a20227372616d222c20226279746573223a2036342c2022616c69676e6d"
    "656e74223a20387d2c0a202020207b226e616d65223a202265787465726e616c222c20226279746573223a203236383433353435362c2022"
    "616c69676e6d656e74223a20387d0a20205d2c0a202022646d61223a207b2262797465735f7065725f6379636c65223a20322c2022736574"
    "75705f6379636c6573223a2033327d2c0a2020226b65726e656c73223a207b226d6163735f7065725f6379636c65223a20312c2022736574"
    "75705f6379636c6573223a2036347d2c0a202022766563746f72223a207b2262797465735f7065725f6379636c65223a20342c2022616269"
    "6c6974696573223a205b22616464222c2022636f6d70617265222c20226d756c7469706c79222c20227368696674222c2022786f72225d7d"
    "2c0a2020226472617773223a207b0a2020202022696e737472756374696f6e73223a205b5d2c0a202020202274696c655f6d756c7469706c"
    "65223a20312c0a2020202022736372617463685f616c69676e6d656e74223a20382c0a2020202022736372617463685f726f6f6d73223a20"
    "302c0a202020202265787472615f726f6f6d735f31365f626974223a20302c0a202020202265787472615f726f6f6d735f766563746f7222"
    "3a20300a20207d0a7d0a0100050005696e707574016100010101056d2e716972010700000161000202693801030102010601500102000000"
    "010000003f0100010101011500000308636f6e7374616e740162000101010203000002040576616c75650800020302500c00000000000000"
    "0000000000000000000000000000000000000000000000000000000000000000000000000000000003030303030303030303030303030303"
    "0303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303"
    "0303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303"
    "0303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303"
    "0303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303"
    "0506616666696e650b0102000000010000003f0100010101021b0000000607716d61746d756c0473756d7300010101030300000002000107"
    "097472616e73706f7365017900010101050300000108047065726d06030004020102090a64657175616e74697a6501790001010105030000"
    "0001030101790402030302020c04025004030802010305010200020205010200020205000200020203020604000002000800000305000200"
    "02020502020002020508020002020302060400300200080100030500020002020508020002020504020002020302040400400200040a0004"
    "00020000010000010a000400040000010000010a020400000202040102500000010a010201000000010000010301020c0402080301030501"
    "020002020500020002020501020002020302040600000200080200030500020002020504020002020502020002020302060400300200030a"
    "000200020000010000010a02020000010200010000010a01020100000001000001030000010a0500000100000104000101020200501cf260"
    "125c85047e7cf362d20e66f6";

TEST_CASE("a file of format version 1 still runs") {
  std::string bytes;
  for (size_t at = 0; at < version_1_file.size(); at += 2) {
    bytes += static_cast<char>(std::stoi(std::string(version_1_file.substr(at, 2)), nullptr, 16));
  }
  const Program program = ProgramFile().read(bytes);
  const Tensors ones{Tensor::from_integers(DType::i8, {1, 3, 40}, Ints(120, 1))};
  // Forty products of 0.5 and 1.5.
  CHECK(make_simulator(program)->run(ones, 0).at(0).reals() == std::vector<double>(18, 30.0));
}

TEST_CASE("every cut and a flipped bit in every byte are refused") {
  const ProgramFile file;
  const std::string bytes = file.bytes_of(small_program());
  for (size_t at = 0; at < bytes.size(); ++at) {
    CAPTURE(at);
    std::string flipped = bytes;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << (at % 8)));
    REQUIRE_THROWS_WITH(file.read(flipped), Mentions("p.qtp"));
    REQUIRE_THROWS_WITH(file.read(bytes.substr(0, at)), Mentions("p.qtp"));
  }
}

TEST_CASE("a later format version is refused by its number") {
  const ProgramFile file;
  std::string bytes = file.bytes_of(small_program());
  bytes[8] = 9;
  CHECK_THROWS_WITH(file.read(with_fresh_checksum(bytes)), Mentions("format version 9"));
}

TEST_CASE("a wrong schedule under a right checksum gives an error or the right bits") {
  const ProgramFile file;
  const Program program = small_program();
  const std::string bytes = file.bytes_of(program);
  const size_t empty_schedule_bytes = 3;
  const size_t schedule_start =
      file.bytes_of({program.graph, program.target, {}}).size() - digest_bytes - empty_schedule_bytes;
  const Tensors inputs = random_inputs(program.graph);
  const Tensors expected = evaluate(program.graph, inputs);
  int refused = 0;
  for (size_t at = schedule_start; at < bytes.size() - digest_bytes; ++at) {
    for (int bit = 0; bit < 8; ++bit) {
      CAPTURE(at, bit);
      std::string changed = bytes;
      changed[at] = static_cast<char>(changed[at] ^ (1 << bit));
      try {
        const Program damaged = file.read(with_fresh_checksum(changed));
        print_schedule(damaged);
        cost_of(damaged);
        const bool has_same_bits = make_simulator(damaged)->run(inputs, 0) == expected;
        REQUIRE(has_same_bits);
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  CHECK(refused > 0);
}

}  // namespace
}  // namespace quantiler::test
