import os
import subprocess
import sys

from tests.support import ENVIRONMENT

PROGRAM = """
import sys, numba, numpy, lmcompare.numerics.jit
assert numba.njit(lambda x: x + 1)(1) == 2
assert "scipy.linalg" not in sys.modules
assert numba.njit(lambda a: a @ a)(numpy.ones((2, 2))).sum() == 8
"""


def test_a_kernel_needs_no_scipy_linalg_but_a_plug_in_can_still_use_blas():
    subprocess.run([sys.executable, "-c", PROGRAM], env=os.environ | ENVIRONMENT, check=True)
