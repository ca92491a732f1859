"""Reading users' CUDA source, and rewriting for g++ the syntax that only CUDA has."""

from __future__ import annotations

import re

_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|(?<![0-9A-Fa-f])'(?:\\.|[^'\\\n])*'""", re.DOTALL
)
# The second form is what the emulator's macro leaves of the first.
_EXTERN_SHARED = re.compile(
    r"\b(?:extern\s+(?:__shared__|static)|__shared__\s+extern)\s+"
    r"(?:(?:__align__|alignas|__attribute__)\s*\([^;]*\))?([^;()]*?)(\w+)\s*\[\s*\]"
)
_LINE_MARKER = re.compile(r"^# \d+ .*$", re.MULTILINE)
_LAUNCH = re.compile(r"(?<!operator)<<<(.*?)>>>\s*\((\s*\))?", re.DOTALL)
CLOSERS = {">": "<", ")": "(", "]": "["}


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)


def code_only(source: str) -> str:
    """With spaces for comments and literals, so that each position stays."""
    return _blanked(_COMMENT_OR_LITERAL, source)


def with_plain_shared_arrays(source: str) -> str:
    def pointer(found: re.Match[str]) -> str:
        element = " ".join(found[1].split())
        return (
            f"{element}* const {found[2]} = "
            f"reinterpret_cast<{element}*>(::nvgpu::emulator::extern_shared)"
        ) + "\n" * found[0].count("\n")

    return _EXTERN_SHARED.sub(pointer, source)


def _start_of_callee(code: str, end: int) -> int:
    """Of a name such as `space::kernel<float, 4>`, or of an expression in brackets."""

    def before_spaces(at: int) -> int:
        while code[at - 1].isspace():
            at -= 1
        return at

    at = before_spaces(end)
    while True:
        if opener := CLOSERS.get(closer := code[at - 1]):
            depth = 0
            while depth := depth + (code[at - 1] == closer) - (code[at - 1] == opener):
                at -= 1
            if opener == "(":
                return at - 1
            at = before_spaces(at - 1)
        while code[at - 1].isalnum() or code[at - 1] == "_":
            at -= 1
        if not code.endswith("::", 0, before_spaces(at)):
            return at
        scope = before_spaces(at) - 2
        at = before_spaces(scope)
        if not (code[at - 1].isalnum() or code[at - 1] in "_>"):
            return scope


def with_plain_launches(preprocessed: str) -> str:
    """backends/extension/emulated_cuda.h has the class that they become calls of."""
    code = _blanked(_LINE_MARKER, code_only(preprocessed))
    pieces, done = [], 0
    for launch in _LAUNCH.finditer(code):
        start = _start_of_callee(code, launch.start())
        callee = code[start : launch.start()]
        call = f"[=](auto... nvgpu_arguments) {{ {callee}(nvgpu_arguments...); }}"
        rest = ")" if launch[2] else ", "
        pieces += [preprocessed[done:start], f"::nvgpu::emulator::Launch({launch[1]})({call}{rest}"]
        done = launch.end()
    return "".join([*pieces, preprocessed[done:]])
