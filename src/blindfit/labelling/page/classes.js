// Naming and describing the classes, and what the model makes of that.

const classesDialog = $("#classes-dialog");
const classLines = $("#class-lines");
let savingClasses = Promise.resolve(true);

const lineText = (line) => ({ name: line.nameBox.value.trim(), description: line.textBox.value.trim() });

// `saved` is the class as blindfit has it, or null for a new one.
function addClassLine(saved = null) {
  const nameBox = element("input", { value: saved?.name ?? "", maxLength: 200, spellcheck: false });
  const textBox = element("input", { value: saved?.description ?? "", maxLength: 1000, dir: "auto" });
  Object.assign(nameBox, { placeholder: "Name", ariaLabel: "Name" });
  Object.assign(textBox, { placeholder: "What belongs in it", ariaLabel: "Description" });
  const remove = element("button.plain", { type: "button", tabIndex: -1, title: "Remove" }, "✕");
  const effect = element("div.effect");
  const line = element("div.class-line", { saved, nameBox, textBox, effect }, nameBox, textBox, remove, effect);
  remove.disabled = saved?.count > 0;
  remove.onclick = () => {
    nameBox.value = textBox.value = "";
    saveClasses();
  };
  classLines.append(line);
  return line;
}

async function openClasses() {
  classLines.replaceChildren();
  status.classes.forEach(addClassLine);
  do addClassLine();
  while (classLines.children.length < 3);
  $("#classes-title").textContent = status.classes.length ? "The classes" : "Which classes are there?";
  $("#classes-done").textContent = status.n_labelled ? "Done" : "Start labelling";
  $("#is-number").hidden = status.n_labelled > 0;
  Object.assign($("#has-tags"), { checked: hasTags(), disabled: hasTags() && status.n_labelled > 0 });
  openDialog("classes");
  classLines.firstChild[status.classes.length ? "textBox" : "nameBox"].focus();
  await showEffects();
}

async function showEffects() {
  const { effects } = await ask("effects");
  const byName = new Map(effects?.map((effect) => [effect.name, effect]));
  for (const line of classLines.children) {
    const effect = byName.get(line.saved?.name);
    const share = effect && withShare(element("span.share", {}, percent(effect.share)), effect.share);
    line.effect.replaceChildren(...(effect ? [share, element("div", {}, ...effect.examples.map(cut))] : []));
  }
  $("#effects-note").hidden = !byName.size;
}

// Resolves to whether all is saved. Saves wait for each other, so that typing need not.
const saveClasses = () => (savingClasses = savingClasses.then(async () => {
  const problem = await saveClassLines();
  classesDialog.querySelector(".problem").textContent = problem ?? "";
  return !problem;
}));

async function saveClassLines() {
  const names = [...classLines.children].map((line) => lineText(line).name).filter(Boolean);
  const twice = names.find((name, i) => names.indexOf(name) !== i);
  if (twice) return `“${twice}” is there twice.`;
  const changed = new Map();
  let hasRemoved = false;
  for (const line of [...classLines.children]) {
    const [now, { saved }] = [lineText(line), line];
    if (saved && !now.name) {
      if (saved.count) return `“${saved.name}” has labels, so it needs a name.`;
      const { problem } = await act("remove", { name: saved.name });
      if (problem) return problem;
      line.saved = null;
      hasRemoved = true;
      if (!now.description && !line.querySelector("input:focus")) line.remove();
    } else if (now.name && (now.name !== saved?.name || now.description !== saved.description)) {
      changed.set(line, now);
    }
  }
  if (changed.size) {
    const classes = [...changed].map(([line, now]) => ({ ...now, was: line.saved?.name ?? null }));
    const { problem } = await act("describe", { classes });
    if (problem) return problem;
    for (const [line, now] of changed) line.saved = { ...line.saved, ...now };
  }
  if (changed.size || hasRemoved) await showEffects();
}

async function closeClasses() {
  if (await saveClasses()) closeDialog(classesDialog);
}

classLines.onchange = saveClasses;
classLines.oninput = () => lineText(classLines.lastChild).name && addClassLine();
classLines.onkeydown = (event) => {
  const { key, target, isComposing, ctrlKey, metaKey } = event;
  if (key !== "Enter" || isComposing || !target.matches("input")) return;
  event.preventDefault();
  const line = target.parentNode;
  if (ctrlKey || metaKey || !lineText(line).name) closeClasses();
  else (target === line.nameBox ? line.textBox : line.nextSibling.nameBox).focus();
};

// A list from a document or a spreadsheet: a class a line, and a tab or a colon before its description.
classLines.onpaste = (event) => {
  const pasted = event.clipboardData.getData("text").split("\n").filter((text) => text.trim());
  if (pasted.length < 2 || event.target !== event.target.parentNode.nameBox) return;
  event.preventDefault();
  for (const text of pasted) {
    const line = [...classLines.children].find((other) => !lineText(other).name) ?? addClassLine();
    const [, name, description] = text.match(/(.*?)\t(.*)/) ?? text.match(/(.*?): (.*)/) ?? [, text, ""];
    [line.nameBox.value, line.textBox.value] = [name.trim(), description.trim()];
  }
  classLines.oninput();
  saveClasses();
};

// Esc keeps what was typed, too. What cannot be saved is given up at the second try.
function leaveClasses(event) {
  const isBlank = ![...classLines.children].some((line) => line.saved || lineText(line).name);
  if (isBlank || classesDialog.querySelector(".problem").textContent) return closeDialog(classesDialog);
  event.preventDefault();
  closeClasses();
}

classesDialog.oncancel = classesDialog.querySelector(".close").onclick = leaveClasses;
$("#classes-done").onclick = closeClasses;
$("#is-number").onclick = () => savingClasses.then(() => actIn(classesDialog, "task", { task: "regression" }));
$("#has-tags").onchange = async ({ target }) => {
  await savingClasses;
  const { problem } = await act("task", { task: target.checked ? "tags" : "classification" });
  classesDialog.querySelector(".problem").textContent = problem ?? "";
  target.checked = hasTags();
};
$("#describe").onclick = openClasses;
