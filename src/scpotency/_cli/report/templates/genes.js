// Looking up and saving the genes.
const GENES = JSON.parse(document.getElementById("gene-data").textContent);
const MOST_FOUND = 12;

function geneSentence([symbol, gene, result, slope, , pvalue, cells]) {
  const name = symbol === gene ? symbol : `${symbol} (${gene})`;
  const test = pvalue === null ? "" : `slope ${slope?.toPrecision(2)}, adjusted p ${pvalue || "< 1e-300"}, `;
  return `${name}: ${result} (${test}expressed in ${(cells ?? 0).toLocaleString("en")} cells).`;
}

function lookUp(query) {
  const wanted = query.toLowerCase();
  const namesOf = (row) => row.slice(0, 2).map((name) => String(name).toLowerCase());
  const similar = GENES.data.filter((row) => namesOf(row).some((name) => name.startsWith(wanted)));
  const exact = similar.filter((row) => namesOf(row).includes(wanted));
  const rows = [...new Set([...exact, ...similar])];
  return [
    ...(exact.length ? [] : [`${query}: not measured, as the input has no gene of this name.`]),
    ...rows.slice(0, MOST_FOUND).map(geneSentence),
    ...(rows.length > MOST_FOUND ? [`${rows.length - MOST_FOUND} more genes start with these letters.`] : []),
  ];
}

document.querySelector("#genes input").addEventListener("input", ({ target }) => {
  const query = target.value.trim();
  const item = (textContent) => Object.assign(document.createElement("li"), { textContent });
  document.getElementById("found").replaceChildren(...(query ? lookUp(query).map(item) : []));
});

document.getElementById("save-genes").addEventListener("click", () => {
  const field = (value) => (typeof value === "string" ? `"${value.replaceAll('"', '""')}"` : (value ?? ""));
  download("genes.csv", "text/csv", ...[GENES.columns, ...GENES.data].map((row) => `${row.map(field).join()}\n`));
});
