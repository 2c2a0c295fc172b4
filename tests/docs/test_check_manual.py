"""Plants each kind of fault in a small page, to show that the checks can fail."""

import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from blocks import Options
from check_manual import check_page
from flags import flag_faults
from pages import read_page
from scratch import Product

STAND_IN = """#!/bin/sh
[ "$1" = --help ] && printf 'Subcommands:\\n  run   Runs\\n  hash   Hashes\\n\\n'
[ "$1" = run ] && printf 'Options:\\n  -h,--help\\n  -o,--output OUT\\n  --seed N   Unlike --runs\\n'
[ "$1" = hash ] && grep -s bad -- "$2" && exit 2
exit 0
"""


def block(language: str, *lines: str, mark: str = "") -> str:
    return (f"<!-- {mark} -->\n" if mark else "") + "\n".join([f"```{language}", *lines, "```", "", ""])


class PlantedFaults(unittest.TestCase):
    def setUp(self) -> None:
        folder = Path(self.enterContext(TemporaryDirectory()))
        self.page = folder / "page.md"
        self.product = Product(folder / "program", folder)
        self.product.program.write_text(STAND_IN)
        self.product.program.chmod(0o755)

    def faults(self, text: str, rewrite: bool = False) -> str:
        self.page.write_text(text)
        return "\n".join(map(str, check_page(self.page, Options(self.product, rewrite))[0]))

    def test_blocks_share_their_folder_and_namespace(self) -> None:
        text = block("json", "6", mark="file: in/a.json") + block("python", "a = int(open('in/a.json').read())")
        text += block("sh", "echo 7 >b; echo warned >&2") + block("text", "warned")
        text += block("python", "print(a * int(open('b').read()))")
        self.assertEqual(self.faults(text + block("text", "42")), "")
        self.assertIn("+42", self.faults(text + block("text", "43")))

    def test_a_block_that_fails_needs_a_mark(self) -> None:
        self.assertIn("1: the block exited with 1", self.faults(block("sh", "false | true", "true")))
        self.assertIn("ZeroDivisionError", self.faults(block("python", "1 / 0")))
        self.assertIn("exited with 1", self.faults(block("python", "import os; os._exit(0)")))
        self.assertIn("exited with 0, not 2", self.faults(block("sh", "true", mark="exits: 2")))
        self.assertEqual(self.faults(block("sh", "false", mark="not run: a synopsis")), "")
        self.assertIn("exited with 1", self.faults(block("sh", "false", mark="not run: ")))

    def test_a_block_cannot_slip_past(self) -> None:
        self.assertIn("language is ''", self.faults(block("", "false")))
        self.assertIn("language is 'bash'", self.faults(block("bash", "false")))
        self.assertIn("never closed", self.faults("```sh\nfalse\n"))
        self.assertIn("exited with 1", self.faults("1. A list\n   ```sh\n   false\n   ```\n"))
        self.assertIn("directly above", self.faults("<!-- exits: 1 -->\nProse.\n"))

    def test_c_is_an_excerpt(self) -> None:
        made = block("sh", "printf 'int a;\\n  int b;\\nint c;\\n' >made.c")
        self.assertEqual(self.faults(made + block("c", "int a;", "int b;")), "")
        self.assertIn("no file", self.faults(made + block("c", "int a;", "int c;")))

    def test_a_graph_is_read(self) -> None:
        self.assertEqual(self.faults(block("qir", "good") + block("qir", "bad # error: bad")), "")
        self.assertIn("should be valid", self.faults(block("json", "quantiler-graph bad")))
        self.assertIn("should fail", self.faults(block("qir", "good # error: good")))
        self.assertIn("should fail", self.faults(block("qir", "bad", "# error: other words")))

    def test_rewriting_keeps_what_was_left_out(self) -> None:
        command = block("sh", "echo head; echo 'size  10 B'; echo took $RANDOM s")
        self.assertEqual(self.faults(command + block("text", "...", "size 9.5 B", "took ... s"), rewrite=True), "")
        self.assertEqual(self.page.read_text(), command + block("text", "...", "size  10 B", "took ... s"))
        self.assertIn("differs", self.faults(command + block("text", "size  10 B", "...")))

    def test_links(self) -> None:
        self.assertEqual(self.faults("# The `a`, b\n[x](#the-a-b) [y](page.md) `[z](code)`\n"), "")
        self.assertIn("there is no tests/docs/walk", self.faults("`tests/docs/run` and `tests/docs/walk --full`\n"))
        self.assertIn("does not exist", self.faults("[x](other.md)\n"))
        self.assertIn("no heading for #b", self.faults("# A\n[x](page.md#b)\n" + block("text", "# B")))

    def test_flags(self) -> None:
        self.page.write_text("## `run`\n| `-o`, `--output OUT` | Needs `--seed` |\n| `--runs N` | |\n## `diff`\n")
        self.assertEqual(
            [str(fault) for fault in flag_faults(read_page(self.page), self.product.program)],
            [
                "1: the command hash has no heading",
                "1: there is no command diff",
                "1: run --seed has no row",
                "1: run has no flag --runs",
            ],
        )


if __name__ == "__main__":
    unittest.main()
