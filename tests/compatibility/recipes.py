"""How the files in samples/ were made. A recipe is used once: from then on its files must be read as they are."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GraphRecipe:
    """In the text, `seeded[SHAPE]` stands for a constant of seeded weights."""

    text: str
    inputs: dict[str, tuple[str, tuple[int, ...]]]  # Each one's dtype, and the shape of all its samples.
    formats: tuple[str, ...] = ("qir", "json", "onnx")


@dataclass(frozen=True)
class ProgramRecipe:
    graph: str
    options: str
    shows: tuple[str, ...]  # Patterns that `inspect --graph --schedule` must print, as the reason to keep it.
    has_c: bool = True
    inputs: dict[str, tuple[str, tuple[int, ...]]] | None = None  # Where they are not the graph's.


GRAPHS = {
    "images": GraphRecipe(
        """graph(%x: f32[1,3,12,12]) {
          %w1 = seeded[8,3,3,3]   %b1 = seeded[8]   %w2 = seeded[8,1,3,3]   %w3 = seeded[12,8,1,1]   %w4 = seeded[108,5]
          %c1 = conv %x, %w1, %b1, pads=[1,1,1,1]
          %stem = relu %c1
          %c2 = conv %stem, %w2, pads=[1,1,1,1], groups=8
          %gate = sigmoid %c2
          %gated = mul %gate, %c2
          %sum = add %gated, %stem
          %largest = max_pool %sum, kernel=[2,2], strides=[2,2]
          %wide = conv %largest, %w3
          %mean = average_pool %wide, kernel=[2,2], strides=[2,2]
          %flat = flatten %mean
          %logits = matmul %flat, %w4
          %y = softmax %logits, axis=1
          return %y
        }""",
        {"x": ("float32", (3, 3, 12, 12))},
    ),
    "tokens": GraphRecipe(
        """graph(%ids: i32[1,12]) {
          %table = seeded[256,16]   %gain = seeded[16]   %w = seeded[16,16]
          %rows = gather %table, %ids
          %normal = layer_norm %rows, %gain, axis=2
          %keys = transpose %normal, perm=[0,2,1]
          %scores = matmul %normal, %keys
          %shares = softmax %scores, axis=2
          %mixed = matmul %shares, %rows
          %dense = matmul %mixed, %w
          %bent = gelu %dense
          %both = concat %bent, %rows, axis=2
          %part = slice %both, axes=[2], starts=[4], ends=[28], steps=[2]
          %y = reduce_mean %part, axes=[1]
          return %y
        }""",
        {"ids": ("int32", (3, 12))},
    ),
    "draws": GraphRecipe(
        """graph(%x: f32[1,40]) {
          %ratio = constant f32[] 0.25
          %noise = random_normal %x
          %noisy = add %x, %noise
          %both = dropout %noisy, %ratio
          %y = get %both, index=0
          %plain = random_uniform shape=[1,9]
          return %y, %plain
        }""",
        {"x": ("float32", (3, 40))},
    ),
    "keys": GraphRecipe(
        """graph(%key: u64[1], %pair: u32[2]) {
          %seed = reshape %key, shape=[]
          %philox = philox_uniform %seed, %seed, %seed, shape=[7], rounds=7
          %state = constant u64[10] [1, 2, 3, 4, 0, 0, 0, 0, 0x8000000000000000, 0]
          %drawn = threefry_generate %state, shape=[5]
          %threefry = get %drawn, index=1
          %jax = random_values %pair, generator=jax, shape=[6]
          return %philox, %threefry, %jax
        }""",
        {"key": ("uint64", (3,)), "pair": ("uint32", (6,))},
    ),
    "cell": GraphRecipe(
        """graph(%x: f32[1,4], %h: f32[1,6]) {
          %w = seeded[4,6]   %r = seeded[6,6]   %v = seeded[6,2]
          %new = matmul %x, %w
          %old = matmul %h, %r
          %sum = add %new, %old
          %next = tanh %sum
          %y = matmul %next, %v
          return %y, %next
        }""",
        {"x": ("float32", (8, 4)), "h": ("float32", (8, 6))},
    ),
    "primed": GraphRecipe(
        """graph(%x: f32[1,3], %h: f32[1,3]) {
          metadata "quantiler.state.h" = "0.5 -1 2"
          %half = constant f32[] 0.5
          %sum = add %x, %h
          %next = mul %sum, %half
          return %sum as y, %next as "h.next"
        }""",
        {"x": ("float32", (6, 3))},
        formats=("qir", "json"),  # ONNX has no state.
    ),
    "island": GraphRecipe(
        """graph(%x: f32[1,6]) {
          %w = seeded[6,8]   %v = seeded[2,3]
          %dense = matmul %x, %w
          %squares = reshape %dense, shape=[1,2,2,2]
          %areas = det %squares
          %y = matmul %areas, %v
          return %y
        }""",
        {"x": ("float32", (3, 6))},
    ),
}

PROGRAMS = {
    "resident": ProgramRecipe("images", "--target npu", ("resident", "qconv", "qadd", "sum_pool", "table")),
    "fused": ProgramRecipe("images", "--target mcu --scratchpad 1400", ("keeping 2", " x2")),
    "spilled": ProgramRecipe(
        "images", "--cut-at logits --target mcu --scratchpad 320", ("arena of", "sums @", "view of")
    ),
    "int16": ProgramRecipe("images", "--activations int16 --target ethos-u55 --scratchpad 4KiB", (r"i16\[1,12,12,8",)),
    "overridden": ProgramRecipe(
        "images", "--overrides overrides.json --target target.json", (r"i16\[12,1,1,8\]", r"i48\[")
    ),
    "tflite": ProgramRecipe("images", "--arithmetic tflite", ("rounding=twice", "ties=away")),
    "sensor": ProgramRecipe(
        "images",
        "--interleaved --channel-order 2,1,0 --mean 120,128,131.5 --scale 0.01 --cut-at logits --output-type int8",
        (r"x: u8\[1,12,12,3\]",),
        inputs={"x": ("uint8", (3, 12, 12, 3))},
    ),
    "attention": ProgramRecipe(
        "tokens", "--target npu --scratchpad 2000", ("load rows", "move %", "qmatmul", "mul_shift")
    ),
    "fresh_draws": ProgramRecipe("draws", "--seed 7 --target dav-3510", ("run_index", "random_codes", "random_values")),
    "fixed_draws": ProgramRecipe("draws", "--random fixed --target mcu --scratchpad 128", ("random_codes",)),
    "keyed_draws": ProgramRecipe("keys", "--target npu", ("philox", "threefry4x64", "threefry2x32")),
    "state": ProgramRecipe("cell", "--state next=h", ("h.next",), inputs={"x": ("float32", (8, 4))}),
    "initial_state": ProgramRecipe("primed", "--target mcu", ("h.next",)),
    "tflite_state": ProgramRecipe("primed", "--arithmetic tflite", ("h.next", "rounding=twice")),
    "host_steps": ProgramRecipe("island", "--target npu", (r"det .*\n.* on the host",), has_c=False),
}

# One conformance case for each op.
CASES = [
    "add-int8-double-random-0",
    "average_pool-int8-single-random-0",
    "conv-int8-single-padding-0",
    "depthwise-uint8-float-random-0",
    "fully_connected-int16-single-random-0",
    "matmul-int8-double-random-0",
    "max_pool-int8-none-random-0",
    "mul-uint8-single-random-0",
    "rescale-int8-single-ties-0",
    "table-int8-none-random-0",
]
