"""``embed.py OUTPUT ROOT HEADER...`` defines what kernels/jit/embedded_headers.h declares."""

from __future__ import annotations

import hashlib
import sys
from pathlib import Path

DELIMITER = "embedded"


def main(output: str, root: str, *headers: str) -> None:
    entries = "".join(
        f'{{"{path.relative_to(root)}", R"{DELIMITER}({path.read_text()}){DELIMITER}"}},\n'
        for path in sorted(map(Path, headers))
    )
    Path(output).write_text(
        '#include "kernels/jit/embedded_headers.h"\n'
        "namespace nvgpu::jit {\n"
        f"std::vector<Header> embedded_headers() {{ return {{\n{entries}}}; }}\n"
        f'const char kHeadersDigest[] = "{hashlib.sha256(entries.encode()).hexdigest()}";\n'
        "}\n"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
