"""A script gives the same figures whichever vector instructions numpy finds on the processor."""

import os
import subprocess
import sys

import numpy as np

from tests.support import ROOT

SCRIPT = """
set repeats 1; load "data/hospitals.csv"; outcome died
formula logistic age urea confused; test age urea cut best; compare; design
load "data/ratings.csv"; describe
"""


def test_figures_do_not_depend_on_the_processor():
    def printed(disabled):
        command = [sys.executable, "-m", "decidelang", "--no-plugins", "-e", SCRIPT]
        environment = os.environ | {"NPY_DISABLE_CPU_FEATURES": " ".join(disabled)}
        return subprocess.check_output(command, cwd=ROOT / "scripts", env=environment, text=True)

    assert printed(np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])) == printed([])
