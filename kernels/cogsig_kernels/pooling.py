"""Pool a transformer's subwords into words."""

from cogsig_kernels.jit import Floats, Ints, kernel


@kernel
def pool_windows(
    outputs: Floats,
    origins: Ints,
    firsts: Ints,
    stops: Ints,
    row_of_subword: Ints,
    weights: Floats,
    pooled: Floats,
) -> None:
    """Add each subword's output, times its weight, to its row of `pooled`.

    `outputs` is windows × places × columns. Window `w` answers for the subwords `firsts[w]` up to
    `stops[w]`, and holds subword `s` at place `s - origins[w]`.
    """
    for window in range(len(outputs)):
        for subword in range(firsts[window], stops[window]):
            output = outputs[window, subword - origins[window]]
            row, weight = pooled[row_of_subword[subword]], weights[subword]
            for column in range(len(row)):
                row[column] += weight * output[column]
