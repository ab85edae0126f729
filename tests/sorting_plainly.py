"""Entropy Sorting as its definitions state it, on dense arrays: the oracle of the tests and the baseline for speed."""

import numpy as np
from scipy import special, stats


def L(n):
    n = np.maximum(n, 0)
    return special.xlogy(n, n) / np.log(2)


def curve(n, r, q, x):
    return (L(r) + L(n - r) - L(x) - L(r - x) - L(q - x) - L(n - r - q + x)) / n


@np.errstate(divide="ignore", invalid="ignore")
def sort_terms(n, a, b, x):
    """Direction, ESS, divergence per cell (NaN without divergent cells), H and s, from the masses of rarer states."""
    r, q = np.minimum(a, b), np.maximum(a, b)
    positive, x0 = x * n >= r * q, r * q / n
    top, observed, end = (L(n) - L(q) - L(n - q)) / n, curve(n, r, q, x), curve(n, r, q, np.where(positive, r, 0))
    d, o = np.where(positive, r - x, x), np.where(positive, q - x, n - r - q + x)
    return {
        "positive": positive,
        "ess": np.where(positive, 1, -1) * (top - observed) / top,
        "sort_weight": (top - end) / top,
        "first": np.where(d > 1e-9 * n, (observed - end) / d, np.nan),
        "second": np.where(o > 1e-9 * n, observed / o, np.nan),
        "chance": top / np.where(positive, r - x0, x0),
        "chance_original": top / (r - x0),
    }


def orient(on):
    complemented = 2 * on.sum(axis=0) >= len(on)
    return on ^ complemented, complemented


def binary_terms(w):
    ones = w.astype(float)
    m = ones.sum(axis=0)
    return sort_terms(len(w), m[:, None], m, ones.T @ ones), m


def counted(ep, m, k):
    return np.where((ep > 1e-13) & (m >= k) & (m[:, None] >= k), ep, 0)


def strata_of(detected, batches=None):
    """List each batch's cells, their strata, and the share of a gene's variance that those may explain."""
    batches, listed = np.zeros(len(detected)) if batches is None else np.asarray(batches), []
    for batch in np.unique(batches):
        cells = np.flatnonzero(batches == batch)
        n_bins = next(n for n in range(1, 999) if n**3 >= len(cells))
        strata = (stats.rankdata(detected[cells].sum(axis=1), "min").astype(int) - 1) * n_bins // len(cells)
        on = detected[cells][:, detected[cells].std(axis=0) > 0]
        if not on.size:  # Without zeros, all cells are equally deep.
            listed.append((cells, strata, 1))
            continue
        count = -np.log(1 - on.mean(axis=0))
        sensitivity = count**2 / (np.exp(count) - 1)
        variances = stratum_means(on, strata).var(axis=0) / on.var(axis=0) / sensitivity
        typical = np.median(variances[sensitivity >= sensitivity.max() / 2])
        listed.append((cells, strata, 2 * typical * sensitivity.max()))
    return listed


def stratum_means(on, strata):
    return np.array([on[strata == stratum].mean(axis=0) for stratum in np.unique(strata)])[
        np.unique(strata, return_inverse=True)[1]
    ]


@np.errstate(divide="ignore", invalid="ignore")
def beyond_depth(on, strata):
    """Half the G statistic of each pair, against the nearest overlap between those of chance and of the strata."""
    rates = np.empty(on.shape)
    for cells, codes, limit in strata:
        mean, fitted = on[cells].mean(axis=0), stratum_means(on[cells], codes)
        rates[cells] = mean + (fitted - mean) * np.fmin(1, np.sqrt(limit * on[cells].var(axis=0) / fitted.var(axis=0)))
    n, m, x = len(on), on.sum(axis=0), on.T.astype(float) @ on
    by_chance, by_depth = np.outer(m, m) / n, rates.T @ rates
    expected = x.clip(np.minimum(by_chance, by_depth), np.maximum(by_chance, by_depth))
    tables = [np.array([both, m[:, None] - both, m - both, n - m[:, None] - m + both]) for both in (x, expected)]
    return special.rel_entr(tables[0], tables[1].clip(min=1e-300)).sum(axis=0)


def adjusted_weights(logs, *, batches=None, k=3, n_gained=0, on=None):
    """The default ESFW, from log2 values. FFAVES gave each gene `n_gained` cells beside those that were `on`."""
    strata, n = strata_of(logs > 0, batches), len(logs)
    votes, weighed = np.zeros(logs.shape[1]), np.zeros(logs.shape[1], bool)
    mean, sd = logs.mean(axis=0), logs.std(axis=0, ddof=1)
    for high in (logs > mean, logs > mean + sd):
        genes = np.minimum(high.sum(axis=0), n - high.sum(axis=0)) >= k
        nats = n * stats.bernoulli.entropy(high[:, genes].mean(axis=0))
        ess = (beyond_depth(high[:, genes], strata) - 7).clip(min=0) / np.maximum.outer(nats, nats)
        np.fill_diagonal(ess, 0)
        votes[genes] += (ess**2 / (0.01 + (ess**2).sum(axis=1, keepdims=True))).sum(axis=0)
        weighed |= genes

    between = 0 if batches is None else stratum_means(logs, np.asarray(batches)).var(axis=0, ddof=1)
    on = logs > 0 if on is None else on
    # Each value stands for more cells, or fewer, as its state has grown.
    stands_for = np.where(on, 1 + n_gained / on.sum(axis=0), 1 - n_gained / (~on).sum(axis=0).clip(min=1))
    square = (stands_for * logs**2).mean(axis=0) + (1 + n_gained / on.sum(axis=0)) * sd**2 / n  # As a sample variance.
    mean = (stands_for * logs).mean(axis=0)
    variance = square - mean**2
    order, width = np.argsort(mean), min(201, len(mean))
    padded = np.pad(variance[order], width // 2, "symmetric")
    typical = np.array([np.sort(padded[rank : rank + width])[width // 2] for rank in order.argsort()])
    within = variance - between
    return np.where(weighed, votes**0.75 * within * (within / typical) ** 2 * within / variance, np.nan)


def flags(w, *, false_negatives, strata, k, z):
    terms, m = binary_terms(w)
    original = strata is None
    positive, partner_rarer = terms["positive"], m < m[:, None]
    chance = np.where(original & ~partner_rarer, terms["chance_original"], terms["chance"])
    ep = counted(terms["first"] - chance, m, k)
    if not original:
        ep *= beyond_depth(w, strata) > np.log(w.shape[1] / 0.01)
    if false_negatives:
        evidence, eligible = w @ (ep * (positive & partner_rarer)).T, ~w
    else:
        evidence, eligible = ~w @ (ep * (positive & ~partner_rarer)).T + w @ (ep * ~positive).T, w
    sigma = np.sqrt(np.mean(evidence[eligible] ** 2)) if eligible.any() else 0
    if not original:
        in_ones, in_zeros = ((evidence * state).sum(axis=0) / state.sum(axis=0).clip(min=1) for state in (w, ~w))
        eligible = eligible & (evidence > 0.6 * in_zeros + 0.4 * in_ones)
    return eligible & (evidence >= z * sigma) & (sigma > 0)


def ffaves(on, *, original=False, k=5, alpha=0.99, max_cycles=15, steps=None, batches=None, mask=True):
    """Return the corrected matrix of every cycle, and add what each step flagged to the list `steps`."""
    kept = (on.sum(axis=0) >= k) & (on.sum(axis=0) < len(on) - k) & mask
    m = orient(on[:, kept])[0]
    options = {"strata": None if original else strata_of(on, batches), "k": k, "z": stats.norm.ppf((1 + alpha) / 2)}
    carried, sizes, changes, results = np.zeros_like(m), [(0, 0)], [], []
    while len(results) < max_cycles and not (len(changes) >= 3 and max(changes[-3:]) <= 0.1):
        w, marked = orient(m ^ carried)
        p = flags(w, false_negatives=False, **options)
        results.append(on.copy())
        results[-1][:, kept] ^= carried ^ p
        w, again = orient(w & ~p)
        f = flags(w, false_negatives=True, **options)
        carried = np.where(marked ^ again, carried & ~p & ~f, carried & ~p | f)
        retracted = flags(orient(w | f)[0], false_negatives=False, **options)
        carried &= ~retracted
        if steps is not None:
            flagged = np.zeros((4, *on.shape), bool)
            flagged[:, :, kept] = p, f, retracted, carried
            steps.append(dict(zip(("false positive", "false negative", "retracted", "carried"), flagged, strict=True)))
        sizes.append((p.sum(), carried.sum()))
        changes.append(100 * np.abs(np.subtract(sizes[-1], sizes[-2])).sum() / m.size)
    return results


def binary_weights(on, *, dropout=0.1, repeats=5, k=5, seed=0):
    rng, oriented, scores = np.random.default_rng(seed), orient(on)[0], []
    for _ in range(repeats):
        w = oriented.copy()
        for column in w.T:
            column[rng.choice(np.flatnonzero(column), int(dropout * column.sum()), replace=False)] = False
        terms, m = binary_terms(orient(w)[0])
        ep = counted(terms["first"] - terms["chance"], m, k) * (terms["positive"] & (m < m[:, None]))
        scores.append(ep.sum(axis=1) / np.maximum(1, (ep > 0).sum(axis=1)))
    return np.where(oriented.sum(axis=0) >= k, np.mean(scores, axis=0), np.nan)


def scale(values, percentile=97.5):
    values = values.astype(float)
    limit = np.percentile(values, percentile, axis=0)
    limit = np.where(limit > 0, limit, values.max(axis=0))
    return np.minimum(values, limit) / limit


def continuous_scores(f, g, flavor="continuous"):
    """Return ESS and EP of scaled columns `f` (rows) with `g` (columns)."""
    n, sf, sg = len(f), f.sum(axis=0)[:, None], g.sum(axis=0)
    cf, cg, mf, mg = 2 * sf >= n, 2 * sg >= n, np.minimum(sf, n - sf), np.minimum(sg, n - sg)
    most, least = np.empty((2, f.shape[1], g.shape[1]))
    for row, column in enumerate(f.T):
        own, others = column[column > 0, None], g[column > 0]
        most[row], least[row] = np.minimum(own, others).sum(axis=0), np.maximum(0, own + others - 1).sum(axis=0)
    x1, x2 = (
        np.select([cf & cg, cf & ~cg, ~cf & cg], [n - sf - sg + u, sg - u, sf - u], u).clip(0, np.minimum(mf, mg))
        for u in (most, least)
    )
    if flavor == "cesfw":
        terms = sort_terms(n, mf, mg, np.maximum(x1, x2))
        first, second = (np.nan_to_num(terms[name] - terms["chance"]) for name in ("first", "second"))
        both = np.maximum(abs(first), abs(second)) * np.where((first < 0) | (second < 0), -1, 1)
        return terms["ess"], np.where(terms["positive"], both, first)
    one, two = sort_terms(n, mf, mg, x1), sort_terms(n, mf, mg, x2)
    terms = {name: np.where(abs(one["ess"]) >= abs(two["ess"]), one[name], two[name]) for name in one}
    ep = np.nan_to_num(np.fmax(terms["first"], terms["second"]) - terms["chance"])
    return terms["ess"] * np.where(cf == cg, 1, -1), ep * np.log(2)


def best_union(gene, members):
    """ES-CCF: order the groups (columns of `members`) by sort gain, and return the best leading union and its ESS."""
    n, mass, sizes = len(gene), gene.sum(), members.sum(axis=0)
    ess = continuous_scores(gene[:, None], members)[0][0]
    rarer_overlap = (1 - gene if 2 * mass >= n else gene) @ orient(members > 0)[0]
    weight = sort_terms(n, min(mass, n - mass), np.minimum(sizes, n - sizes), rarer_overlap)["sort_weight"]
    rank = np.argsort(-ess / weight).argsort()
    unions = rank[:, None] < np.arange(1, len(sizes))
    scores = continuous_scores(gene[:, None], members @ unions)[0][0]
    return unions[:, scores.argmax()], scores.max()


def continuous_weights(values, *, min_cells=50, flavor="continuous"):
    kept = np.flatnonzero((values > 0).sum(axis=0) > min_cells)
    scaled = scale(values[:, kept])
    ess, ep = continuous_scores(scaled, scaled, flavor)
    edges = (ep > 0) & ~np.eye(len(kept), dtype=bool)
    if flavor == "cesfw":
        left = (scaled.sum(axis=0) >= 10) & (scaled.sum(axis=0) < len(values) - 10)
    else:
        edges &= ess >= 0.01
        left = np.ones(len(kept), bool)
        while (few := left & (edges[:, left].sum(axis=1) < 5)).any():
            left &= ~few
    edges &= left & left[:, None]
    weights = np.full(values.shape[1], np.nan)
    with np.errstate(invalid="ignore"):
        weights[kept] = (edges * ep * abs(ess)).sum(axis=1) / (edges * ep).sum(axis=1) / edges.sum(axis=1)
    return weights
