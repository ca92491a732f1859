import sys

from paddle_nvgpu.cli import main

sys.exit(main())
