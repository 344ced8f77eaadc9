"""Simulated counts, for the tests and the benchmarks."""

import numpy as np


def spectrum(rng, sites, people, missing=0.0):
    """Sites in equilibrium, with allele frequencies log-uniform from one copy to a half."""
    f = np.exp(rng.uniform(np.log(0.5 / people), np.log(0.5), sites))
    called = people - rng.binomial(people, rng.uniform(0, 2 * missing, sites))
    return rng.multinomial(called, np.column_stack([(1 - f) ** 2, 2 * f * (1 - f), f * f]))


def mixed(rng, shape, rows):
    """Samples of 1 to 10^7: sparse, wildly uneven, true to the hypothesis, or a little off it."""
    cells, found = int(np.prod(shape)), []
    for row in range(rows):
        size = int(10 ** rng.uniform(0, 7))
        if shape == (3,):
            f = 10 ** rng.uniform(-np.log10(2 * size), -0.3)
            null = np.array([f * f, 2 * f * (1 - f), (1 - f) ** 2])
        else:
            null = np.outer(*(rng.dirichlet(np.ones(side)) for side in shape)).ravel()
        weights = [
            rng.dirichlet(np.full(cells, 10 ** rng.uniform(-1, 1))),
            10 ** rng.uniform(-7, 0, cells),
            null,
            null * np.exp(rng.normal(0, rng.uniform(0, 30) / size**0.5, cells)),
        ][row % 4]
        found.append(rng.multinomial(size, weights / weights.sum()))
    return np.reshape(found, (rows, *shape))


def write_plink(prefix, counts, people):
    """Write PLINK's .bed, .bim and .fam files with these counts of ref/ref, ref/alt and alt/alt."""
    prefix.with_suffix(".fam").write_text("".join(f"f{i} p{i} 0 0 1 -9\n" for i in range(people)))
    sites = "".join(f"1 s{i} 0 {i + 1} G A\n" for i in range(len(counts)))
    prefix.with_suffix(".bim").write_text(sites)
    codes = np.array([3, 2, 0, 1], np.uint8)  # the three genotypes, and no call
    runs = np.column_stack([counts, -(-people // 4) * 4 - counts.sum(axis=1)])
    with prefix.with_suffix(".bed").open("wb") as bed:
        bed.write(bytes([0x6C, 0x1B, 0x01]))
        for block in np.array_split(runs, 1 + len(runs) * people // 10**7):
            calls = np.repeat(np.tile(codes, len(block)), block.ravel()).reshape(-1, 4)
            packed = calls[:, 0] | calls[:, 1] << 2 | calls[:, 2] << 4 | calls[:, 3] << 6
            bed.write(packed.tobytes())
