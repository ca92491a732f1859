"""An ordinary PaddleOCR program, which knows nothing of the plugin.

It reads each page, and writes the text and the times taken to a JSON file.
"""

from __future__ import annotations

import argparse
import json
import time
from pathlib import Path
from typing import Any

STAGES = {"text_detection": "*_det", "text_recognition": "*_rec"}


def load(device: str, models: Path | None, **options: Any) -> Any:
    from paddleocr import PaddleOCR

    if models:
        for stage, pattern in STAGES.items():
            if len(found := list(models.glob(pattern))) != 1:
                raise SystemExit(f"{models} must hold one {pattern} folder, and has {len(found)}")
            options |= {f"{stage}_model_name": found[0].name, f"{stage}_model_dir": str(found[0])}
    return PaddleOCR(
        device=device,
        use_doc_orientation_classify=False,
        use_doc_unwarping=False,
        use_textline_orientation=False,
        **options,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("device")
    parser.add_argument("pages", nargs="+")
    parser.add_argument("--models", type=Path)
    parser.add_argument("--options", type=json.loads, default={}, help="for PaddleOCR(), as JSON")
    arguments = parser.parse_args()

    clock = [time.perf_counter()]
    ocr = load(arguments.device, arguments.models, **arguments.options)
    clock.append(time.perf_counter())
    texts = []
    for page in arguments.pages:
        [result] = ocr.predict(page)
        texts.append(result["rec_texts"])
        clock.append(time.perf_counter())
    arguments.report.write_text(json.dumps({"clock": clock, "texts": texts}))


if __name__ == "__main__":
    main()
