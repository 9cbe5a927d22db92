// Questions, search, a class's name, changed rows, and the full fit.

function openDialog(name) {
  const dialog = $(`#${name}-dialog`);
  dialog.querySelector(".problem")?.replaceChildren();
  dialog.showModal();
  return dialog;
}

// A browser may give the box its focus back without the caret, and then typing is lost.
function closeDialog(dialog) {
  dialog.close();
  typed.blur();
  focusAnswer();
}

async function actIn(dialog, action, details) {
  const { problem } = await act(action, details);
  if (problem) dialog.querySelector(".problem").textContent = problem;
  else closeDialog(dialog);
}

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.querySelector(".close").onclick = () => closeDialog(dialog);
  dialog.onclose = focusAnswer;
}

// Resolves to the chosen answer's value, or to nothing. Only a click or the answer's own key
// chooses it, so someone who types on without looking answers nothing.
function question(title, text, answers) {
  const dialog = $("#question-dialog");
  $("#question-title").textContent = title;
  $("#question-dialog > p").textContent = text;
  return new Promise((resolve) => {
    const end = (value) => {
      dialog.close();
      focusAnswer();
      resolve(value);
    };
    const buttons = answers.map(([name, value], i) =>
      element("button", { onclick: () => end(value) }, cut(name), element("kbd", {}, "←→"[i])),
    );
    dialog.querySelector(".buttons").replaceChildren(...buttons);
    dialog.querySelector(".close").onclick = dialog.oncancel = () => end();
    dialog.onkeydown = (event) => {
      const button = buttons[["ArrowLeft", "ArrowRight"].indexOf(event.key)];
      if (!button) return;
      event.preventDefault();
      button.click();
    };
    openDialog("question");
    $("#question-title").focus();
  });
}

const askWhetherAmounts = (text) =>
  question(
    "Are these amounts?",
    `“${text}” could be an amount, such as a price or a weight, or the name of a class.`,
    [["Amounts", "regression"], ["Classes", "classification"]],
  );

const askWhichNumber = (text, readings) =>
  question("Which number do you mean?", `“${text}” can be read in two ways.`, readings);

const askWhichClass = (text, name) =>
  question(
    "Which class do you mean?",
    `If “${text}” is short for “${name}”, this tab will not ask again.`,
    [[name, name], [`New class “${text}”`, text]],
  );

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
  const { count } = status.classes.find((other) => other.name === name);
  $("#removal").textContent =
    hasTags() ? `Take this tag off its ${counted(count, "row")}. Undo brings it back.`
    : `Take away the class and its ${counted(count, "label")}. Undo brings them back.`;
  $("#remove").onclick = () => actIn(dialog, "remove", { name });
  $("#class-grid").onclick = () => {
    dialog.close();
    openGrid(name);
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
  const { state, stage, fraction, problem, result, files, outdated } = status.finish;
  const dialog = $("#finish-dialog");
  const isRunning = state === "running";
  const hasFiles = files.some((file) => file.is_ready);
  const isFresh = hasFiles && !outdated.length;
  $("#finish").textContent =
    isRunning ? `Fitting… ${percent(fraction)}` : isFresh ? "Results" : "Finish";
  $("#finish-title").textContent =
    isRunning ? "Fitting the full model"
    : problem ? "The fit did not finish"
    : isFresh ? "The model is ready"
    : hasFiles ? "The model is out of date"
    : "Finish";
  const doubts = status.suspects.length;
  const shown = [status.finish, status.n_labelled, status.search, status.n_conflicts, doubts];
  draw(dialog.querySelector(".summary"), shown, () => [
    ...(isRunning ? [element("p", {}, "You can close this and go on labelling."), quiet(stage)]
    : problem ? [element("p.problem", {}, problem), quiet("Your labels are saved.")]
    : hasFiles ? [...outdated.map((line) => element("p.outdated", {}, line)), ...resultParts(result)]
    : [element("p", {}, `The full search learns from your ${counted(status.n_labelled, "label")}
        and from the other rows. It takes from seconds to a few minutes, and writes these files.`),
        !status.curve.at(-1)?.[1].is_measured && checkLine("Its score will be only a guess. ")]),
    status.n_conflicts && !isRunning && conflictsLine(status.n_conflicts),
    doubts && !isRunning && doubtLine(doubts),
  ]);
  dialog.querySelector("progress").hidden = !isRunning;
  showFraction(dialog.querySelector("progress"), fraction);
  const isAside = Boolean(isRunning || problem);
  draw(dialog.querySelector(".files"), [files, isAside], () =>
    isAside && !hasFiles ? [] : [isAside && quiet("From the earlier fit"), ...files.map(fileLine)],
  );
  $("#stop").hidden = !isRunning;
  $("#fit").hidden = isRunning;
  $("#fit").classList.toggle("primary", !isFresh);
  $("#fit").textContent = hasFiles || problem ? "Fit again" : "Fit the model";
}

function doubtLine(count) {
  const review = link("Review", () => {
    $("#finish-dialog").close();
    $("#show-suspects").click();
    $("#entries").scrollIntoView({ block: "nearest" });
  });
  const verb = count === 1 ? "looks" : "look";
  return element("p.doubts", {}, `${counted(count, "label")} still ${verb} wrong. `, review);
}

function checkLine(text) {
  const check = link("Check more rows", () => {
    $("#finish-dialog").close();
    openCheck();
  });
  return status.checks.length > 1 && element("p.quiet", {}, text, check);
}

function resultParts(result) {
  if (!result) return [];
  const { score, counts, is_measured, notices } = result;
  const part = (...children) => element("section", {}, ...children);
  const method = () =>
    element("details", {}, element("summary", {}, "The method, for a paper"), quiet(counts.method));
  return [
    status.search && part(...searchParts(status.search, false)),
    score ?
      part(...statementParts(score, !is_measured), checkLine(is_measured ? "For a narrower interval: " : "To measure it: "))
    : quiet("No estimate yet."),
    counts && part(...countParts(counts), method()),
    notices.length && element("ul", {}, ...notices.map((notice) => element("li", {}, notice))),
  ];
}

function fileLine({ kind, title, path, is_ready }) {
  const href = address(`/result/${kind}`);
  const [text, target] = kind === "report" ? ["Open", "_blank"] : ["Download", ""];
  const names = element("div", {}, element("p", {}, title), element("p.quiet.path", {}, path));
  return element("div.file.line", {}, names, is_ready && element("a", { href, target }, text));
}

$("#search").onclick = openSearch;
$("#help").onclick = () => openDialog("help");
$("#changed button").onclick = reviewChanged;
$("#finish").onclick = $("#finish-now").onclick = () => openDialog("finish");
$("#fit").onclick = async () => {
  $("#finish-dialog > .problem").textContent = (await ask("finish")).problem ?? "";
};
$("#stop").onclick = () => ask("stop");
