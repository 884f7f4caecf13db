"""What a spec can set for the linear bases of curve outputs."""

from pydantic import Field

from mmu_cli.problem.options import Options


class BasisTable(Options):
    """Basis vectors on a grid. In a spec, `{table: file.csv}` stands for both keys."""

    grid: tuple[float, ...] = Field(min_length=2)
    """Values of the index, rising."""
    vectors: tuple[tuple[float, ...], ...] = Field(min_length=1)
    """Each vector's values on the grid."""


class CurveOptions(Options):
    components: int | None = Field(None, ge=1, le=100)
    """Principal components to keep of each curve. By default, as many as `variance` needs."""
    variance: float = Field(0.99999, gt=0, le=1)
    """The share of a curve's variance that its components must hold."""
    basis: dict[str, BasisTable] = {}
    """Vectors to use in place of principal components, for each output named."""
