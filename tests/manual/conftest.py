from tests.lattice.conftest import filters_file  # noqa: F401
