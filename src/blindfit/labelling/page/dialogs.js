// Search, a class's name, changed rows, and the full fit.

function openDialog(name) {
  const dialog = $(`#${name}-dialog`);
  dialog.querySelector(".problem")?.replaceChildren();
  dialog.showModal();
  return dialog;
}

async function actIn(dialog, action, details) {
  const { problem } = await act(action, details);
  if (problem) dialog.querySelector(".problem").textContent = problem;
  else dialog.close();
}

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.querySelector(".close").onclick = () => dialog.close();
  dialog.onclose = focusAnswer;
}

const searchBox = $("#search-dialog input");
const found = $("#search-dialog .entries");
let searching = Promise.resolve();

function openSearch() {
  openDialog("search");
  searchBox.select();
  searching = search();
}

async function search() {
  const text = searchBox.value;
  if (!text.trim()) return found.replaceChildren(quiet("Find an example of a class that you know."));
  const { entries, total } = await ask("search", { text });
  if (!entries || text !== searchBox.value) return;
  const choose = (entry) => () => {
    $("#search-dialog").close();
    openRow(entry.row);
  };
  found.replaceChildren(...entries.map((entry) => entryButton(entry, choose(entry))));
  found.firstChild?.classList.add("marked");
  if (!total) found.append(quiet("No row has all these words."));
  if (total > entries.length) found.append(quiet(`The first ${entries.length} of ${whole(total)}.`));
}

searchBox.oninput = () => (searching = search());
searchBox.onkeydown = (event) => {
  const now = found.querySelector(".marked");
  const next = { ArrowDown: now?.nextSibling, ArrowUp: now?.previousSibling }[event.key];
  if (event.key === "Escape") $("#search-dialog").close();
  if (!next?.matches(".entry")) return;
  event.preventDefault();
  now.classList.remove("marked");
  next.classList.add("marked");
  next.scrollIntoView({ block: "nearest" });
};
$("#search-dialog form").onsubmit = async (event) => {
  event.preventDefault();
  await searching;
  found.querySelector(".marked")?.click();
};

function editClass(name) {
  const dialog = openDialog("class");
  const box = $("#new-name");
  const others = status.classes.map((other) => other.name).filter((other) => other !== name);
  const merges = () => others.includes(box.value.trim());
  $("#class-title").textContent = name;
  $("#names").replaceChildren(...others.map((other) => new Option(other, other)));
  box.value = name;
  box.oninput = () => ($("#class-dialog .primary").textContent = merges() ? "Merge" : "Rename");
  box.oninput();
  box.select();
  dialog.querySelector("form").onsubmit = (event) => {
    event.preventDefault();
    actIn(dialog, "rename", { name, to: box.value });
  };
  $("#seek").onclick = () => actIn(dialog, "seek", { name });
}

async function reviewChanged() {
  const { changed } = await ask("changed");
  if (!changed) return;
  const dialog = openDialog("changed");
  const boxes = new Map();
  const line = ({ key, label, was, row, now }) => {
    const box = element("input", { type: "checkbox", checked: row !== null, disabled: row === null });
    boxes.set(box, [key, row]);
    const fate = row === null ? "No row is like it now." : `Now row ${whole(row + 1)}: ${now}`;
    const pair = element("span.pair", {}, cut(was), element("span.cut.quiet", { title: fate }, fate));
    return element("label.entry", {}, box, pair, element("span.tag", {}, label));
  };
  dialog.querySelector(".entries").replaceChildren(...changed.map(line));
  const move = dialog.querySelector(".primary");
  const ticked = () => [...boxes].filter(([box]) => box.checked).map(([, pair]) => pair);
  dialog.onchange = () => {
    move.textContent = `Move ${counted(ticked().length, "label")}`;
    move.disabled = !ticked().length;
  };
  dialog.onchange();
  move.onclick = () => actIn(dialog, "move", { pairs: ticked() });
}

function showFinish() {
  const { state, stage, fraction, problem, result, files, is_stale } = status.finish;
  const dialog = $("#finish-dialog");
  const isRunning = state === "running";
  $("#finish").textContent =
    isRunning ? `Fitting… ${percent(fraction)}` : result && !is_stale ? "Results" : "Finish";
  $("#finish-title").textContent =
    isRunning ? "Fitting the full model"
    : result ? "The model is ready"
    : problem ? "The fit did not finish"
    : "Finish";
  draw(dialog.querySelector(".summary"), [status.finish, status.n_labelled], () =>
    isRunning ? [element("p", {}, "You can close this and go on labelling."), quiet(stage)]
    : result ? resultParts(result, is_stale)
    : problem ? [element("p.problem", {}, problem), quiet("Your labels are saved.")]
    : [element("p", {}, `The full search learns from your ${counted(status.n_labelled, "label")}
        and from the other rows. It takes from seconds to a few minutes, and writes these files.`)],
  );
  dialog.querySelector("progress").hidden = !isRunning;
  showFraction(dialog.querySelector("progress"), fraction);
  draw(dialog.querySelector(".files"), [files, state], () =>
    isRunning || problem ? [] : files.map((file) => fileLine(file, Boolean(result))),
  );
  $("#stop").hidden = !isRunning;
  $("#fit").hidden = isRunning || (result && !is_stale);
  $("#fit").parentNode.hidden = $("#fit").hidden && !isRunning;
  $("#fit").textContent = result || problem ? "Fit again" : "Fit the model";
}

function resultParts({ estimate, n_labels, notices }, isStale) {
  const name = estimate?.metric.replaceAll("_", " ").replace("rmse", "error (RMSE)");
  return [
    quiet(estimate ? `Expected ${name}, from ${counted(n_labels, "label")}` : "No estimate yet."),
    estimate && element("p", {}, ...estimateParts(estimate)),
    isStale && element("p", {}, "The labels have changed since this fit."),
    notices.length && element("ul", {}, ...notices.map((notice) => element("li", {}, notice))),
  ];
}

function fileLine({ kind, title, path }, isReady) {
  const href = address(`/result/${kind}`);
  const [text, target] = kind === "report" ? ["Open", "_blank"] : ["Download", ""];
  const names = element("div", {}, element("p", {}, title), element("p.quiet.path", {}, path));
  return element("div.file.line", {}, names, isReady && element("a", { href, target }, text));
}

$("#search").onclick = openSearch;
$("#help").onclick = () => openDialog("help");
$("#changed button").onclick = reviewChanged;
$("#finish").onclick = $("#finish-now").onclick = () => openDialog("finish");
$("#fit").onclick = async () => {
  $("#finish-dialog > .problem").textContent = (await ask("finish")).problem ?? "";
};
$("#stop").onclick = () => ask("stop");
