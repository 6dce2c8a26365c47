// The table of all candidates, and the comparison of two. screening/report/chapters/candidates.py packs
// their contents, already formatted. A label only ever becomes a text node.
(() => {
  "use strict";
  const PAGE_ROWS = 25;

  function make(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  async function unpack(host) {
    const bytes = Uint8Array.from(atob(host.querySelector("script").textContent), (c) => c.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  }

  function candidateTable(host, columns) {
    const everyRow = columns[0].codes.map((_, row) => row);
    const searched = columns.filter((column) => column.words);
    let sorted = everyRow, found = everyRow, start = 0, sortedBy = columns[0], direction = 1;

    const search = make("input", { type: "search", className: "form-control", placeholder: "Search" });
    search.setAttribute("aria-label", "Search the candidates");
    const status = make("span");
    status.setAttribute("role", "status");
    const body = make("tbody");
    const pager = (name, step) => make("button", {
      className: "btn btn-sm btn-outline-primary",
      onclick: () => { start += step; draw(); },
    }, name);
    const previous = pager("Previous", -PAGE_ROWS), next = pager("Next", PAGE_ROWS);
    const cell = (tag, column, content) => make(tag, { className: column.words ? "words" : "figures" }, content);
    const headers = columns.map((column) =>
      cell("th", column, make("button", { onclick: () => sort(column) }, column.title)));

    function sort(column) {
      direction = column === sortedBy ? -direction : 1;
      sortedBy = column;
      // The sort is stable, so rows that read alike stay in order of rank.
      sorted = everyRow.slice().sort((a, b) => direction * (column.codes[a] - column.codes[b]));
      filter();
    }

    function filter() {
      found = sorted;
      for (const word of search.value.toLowerCase().split(/\s+/).filter(Boolean)) {
        const hits = searched.map((column) => column.texts.map((text) => text.toLowerCase().includes(word)));
        found = found.filter((row) => searched.some((column, place) => hits[place][column.codes[row]]));
      }
      start = 0;
      draw();
    }

    function draw() {
      const rows = found.slice(start, start + PAGE_ROWS);
      body.replaceChildren(...rows.map((row) =>
        make("tr", {}, ...columns.map((column) => cell("td", column, column.texts[column.codes[row]])))));
      headers.forEach((header, place) => header.setAttribute("aria-sort",
        columns[place] !== sortedBy ? "none" : direction > 0 ? "ascending" : "descending"));
      const [first, last, total] = [start + 1, start + rows.length, found.length].map((n) => n.toLocaleString("en"));
      status.textContent = rows.length ? `${first} to ${last} of ${total}` : "No candidate matches.";
      previous.disabled = start === 0;
      next.disabled = start + PAGE_ROWS >= found.length;
    }

    search.oninput = filter;
    const table = make("table", { className: "table" }, make("thead", {}, make("tr", {}, ...headers)), body);
    host.append(
      make("div", { className: "controls" }, search, status, make("span", { className: "pager" }, previous, next)),
      make("div", { className: "table-scroll", tabIndex: 0 }, table),
    );
    draw();
  }

  function headToHead(host, { names, wins, losses }) {
    const choice = (count, selectedIndex) => Object.assign(
      make("select", { className: "form-select", onchange: answer },
        ...names.slice(0, count).map((name, place) => make("option", {}, `${name} (rank ${place + 1})`))),
      { selectedIndex },
    );
    const first = choice(wins.length, 0), second = choice(names.length, 1), output = make("output");

    function answer() {
      const a = first.selectedIndex, b = second.selectedIndex;
      output.replaceChildren(...(a === b ? ["Choose two different candidates."] : [
        `${names[a]} is better than ${names[b]} with probability `, make("strong", {}, wins[a][b]),
        `, and worse with probability ${losses[a][b]}.`,
      ]));
    }

    const labels = [make("label", {}, "Leader", first), make("label", {}, "Rival", second)];
    host.append(make("div", { className: "controls" }, ...labels), output);
    answer();
  }

  for (const [name, build] of [["candidate-table", candidateTable], ["head-to-head", headToHead]]) {
    const host = document.getElementById(name);
    if (host) unpack(host).then((content) => build(host, content));
  }
})();
