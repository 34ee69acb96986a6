"""The digests leave out prose, and nothing else."""

import ast

import pytest

from channelsim.core.digest import PACKAGE, without_prose


class WithoutProse(ast.NodeTransformer):
    """The same removal, on the syntax tree."""

    def visit_Expr(self, node):
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Raise(self, node):
        if isinstance(node.exc, ast.Call):
            node.exc = ast.Name("Exception")
        return node

    def visit_keyword(self, node):
        is_text = isinstance(node.value, ast.Constant | ast.JoinedStr)
        if is_text and node.arg in ("title", "description"):
            node.value = ast.Constant(None)
        return self.generic_visit(node)


def code_of(source):
    return ast.unparse(WithoutProse().visit(ast.parse(source)))


def with_bodies(source):
    """A block that held only a docstring needs a statement again, to be parsed."""
    lines = source.decode().split("\n")
    indents = [len(line) - len(line.lstrip()) for line in lines] + [0]
    ends = (line.endswith(":") and indents[i + 1] <= indents[i] for i, line in enumerate(lines))
    return "\n".join(line + " ..." * is_bare for line, is_bare in zip(lines, ends, strict=True))


def test_no_code_of_any_module_is_left_out():
    modules = sorted(PACKAGE.rglob("*.py"))
    assert len(modules) > 100
    for path in modules:
        source = path.read_text("utf-8")
        assert code_of(with_bodies(without_prose(source.encode()))) == code_of(source), path


SOURCE = '''"""A module."""


def rate(snr):  # A remark.
    """One line.

    And more.
    """
    # A comment.
    if snr < 0:
        raise ValueError(
            "too low"
        ) from None
    return Metric(title="Rate", description=f"of {snr}" 'in dB', unit="dB")
'''


@pytest.mark.parametrize(
    "word", ["module", "remark", "One", "more", "comment", "low", "Rate", "in"]
)
def test_prose_is_left_out(word):
    assert word.encode() in SOURCE.encode()
    assert word.encode() not in without_prose(SOURCE.encode())
