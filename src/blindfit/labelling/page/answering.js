// The current row, and giving it a label. A key only ever answers for the row on the screen.

const typed = $("#typed");
const MOST_CHOICES = 10;
// A class's key waits this long, since a digit may be the start of a name such as "3d printing".
const KEY_PAUSE_MS = 500;
const GLANCE_MS = 250; // Nobody takes in a row sooner.
const TOO_EARLY = "Not saved for this row: the key came before you could see it.";

let current = null; // the row on show; its classes keep their order until the next
let choices = [];
let marked = -1;
let isChosen = false; // with the arrow keys
let showsAll = false;
let isWriting = false; // after a click in the box, where a digit is no key
let busy = false;
let wasEarly = false; // an answer came while it was busy
let shownAt = 0;
let keyTimer;
const abbreviations = new Map(); // what the user has said that each stands for

function say(text, kind = "") {
  Object.assign($("#message"), { textContent: text ?? "", className: text ? kind : "" });
  if (text && kind !== "good") $(".actions").scrollIntoView({ block: "nearest" });
}

// One at a time. The box is emptied first, so what is typed meanwhile is kept for the next row.
async function act(action, details) {
  if (busy) return { problem: "Still saving. Try again." };
  busy = true;
  $("#work").ariaBusy = true;
  clearTimeout(keyTimer);
  const [text, before] = [typed.value, current];
  typed.value = "";
  try {
    const reply = await ask(action, details);
    if ("row" in reply) await showRow(reply.row);
    const isSameRow = current?.row === before?.row;
    if (current && isSameRow && action === "label" && reply.problem) restore(text);
    const isNews = action === "label" || (isSameRow && action === "open");
    shownAt = isNews ? performance.now() : -Infinity;
    if (reply.problem) say(reply.problem, "bad");
    else if (wasEarly) say(TOO_EARLY, "warn");
    else say(reply.message, "good");
    return reply;
  } finally {
    busy = wasEarly = false;
    $("#work").ariaBusy = false;
  }
}

// It is selected, so that Enter takes it and more typing replaces it.
function restore(text) {
  typed.value = text;
  showChoices();
  focusAnswer();
  typed.select();
}

const openRow = (row) => act("open", { row }).then(() => scrollTo(0, 0));
const undo = () => status.can_undo && act("undo");
const isNumeral = (text) => /^[-+−]?[\d.,'’\s]*\d[.,]?(e[-+]?\d+)?$/i.test(text);

async function give(label, is_new = false) {
  if (busy) return;
  if (label && status.is_task_open && isNumeral(label)) {
    const task = await askWhetherAmounts(label);
    if (!task || (await act("task", { task })).problem) return;
    typed.value = label;
  }
  const { readings } = await act("label", { row: current.row, was: current.label, label, is_new });
  const meant = readings && (await askWhichNumber(label, readings));
  if (meant) await give(meant);
}

// Moving on from a row that has a label leaves the label as it is.
const skip = () => current && (current.label === null && !current.sides ? give(null) : act("next"));

async function showRow(row) {
  const parts = row ? await rowParts(row) : [];
  current = row;
  $("#work").hidden = !row;
  $("#done").hidden = Boolean(row);
  $("#skip").disabled = !row;
  showAlike();
  if (!row) return;
  $("#row").replaceChildren(...parts);
  $("#row").scrollTop = 0;
  // It grows and never shrinks, so that the classes seldom move from under the pointer.
  $("#row").style.setProperty("--tallest", `${$("#row").offsetHeight}px`);
  Object.assign($("#work").dataset, { row: row.row, task: status.task });
  $("#place").textContent = rowName(row);
  $("#skip span").textContent = row.sides ? "Later" : row.label === null ? "Skip" : "Keep";
  $("#sides").replaceChildren(...(row.sides ?? []).map(sideButton));
  showConflicts();
  const isNumber = status.task === "regression";
  $("#save").hidden = status.task === "classification";
  $("#save span").textContent = "Save";
  typed.inputMode = isNumber ? "decimal" : "text";
  showsAll = isWriting = false;
  resetTicks(row);
  showReason();
  if (isNumber && row.label !== null && !row.sides && !typed.value) return restore(row.label);
  showChoices();
  focusAnswer();
}

// The reason for the guess. Its card stays for a random row too, so that the page does not jump.
function showAlike() {
  const entries = current?.alike?.map((entry) => entryButton(entry, () => openRow(entry.row)));
  const hidden = current?.sides ? "Hidden while the row is in conflict." : "Hidden, since this row tests the model.";
  $("#reasons").hidden = !current || !status.n_labelled;
  $("#reasons .entries").replaceChildren(...(entries ?? [quiet(hidden)]));
  if (entries?.length === 0) $("#reasons .entries").append(quiet("None is known yet."));
  $("#alike").hidden = !entries || status.task === "regression";
}

// After another tab, or a spreadsheet, has changed the classes.
function refreshRow() {
  const names = (list) => JSON.stringify(list.toSorted());
  const [shown, now] = [current.classes.map(([name]) => name), status.classes.map((c) => c.name)];
  const isIdle = !busy && !typed.value && !isChosen && !hasTicked && !$("dialog[open]") && !$("main").inert;
  const isBehind = names(shown) !== names(now) || $("#work").dataset.task !== status.task;
  if (isIdle && isBehind) return act("open", { row: current.row });
}

// The box only takes the focus when it must, since that brings up a phone's keyboard.
function focusAnswer() {
  if ($("dialog[open]")) return;
  (choices.length && !typed.value ? $("#row") : typed).focus({ preventScroll: true });
}

function showReason() {
  const { row, label, skipped, at_random } = current;
  const remove = link("Remove", () => act("unlabel", { row, was: label }));
  const stop = link("Stop", () => act("seek", { name: null }));
  const endCheck = link("Stop", () => act("check", { count: 0 }));
  const parts =
    current.sides ? ["In conflict"]
    : label !== null ? [cut(`Labelled ${label}`), remove]
    : skipped ? ["Skipped earlier"]
    : status.n_to_check ? [cut(`Drawn at random: ${whole(status.n_to_check)} to go`), endCheck]
    : status.seeking !== null ? [cut(`Looking for ${status.seeking}`), stop]
    : at_random && status.task !== "regression" ? ["Drawn at random"]
    : [];
  $("#reason").replaceChildren(...parts);
}

// What was typed comes first, unless it is only the start of a word in some class's name.
function matching(options, text) {
  const plain = (name) => name.toLowerCase().replaceAll("_", " ");
  const wordsOf = (name) => plain(name).split(/[\s\-/:,.()]+/).filter(Boolean);
  const words = wordsOf(text);
  const fits = (name, test) => words.every((word) => wordsOf(name).some((own) => test(own, word)));
  const begins = (name) => fits(name, (own, word) => own.startsWith(word));
  const isSame = (name) => plain(name) === plain(text);
  const closeness = ({ name }) =>
    4 * (name === text) + 4 * isSame(name) + 2 * (abbreviations.get(text) === name) +
    plain(name).startsWith(plain(text)) + begins(name);
  const found = options
    .filter(({ name }) => plain(text).split(/\s+/).every((word) => plain(name).includes(word)))
    .sort((a, b) => closeness(b) - closeness(a))
    .slice(0, MOST_CHOICES - 1)
    .map((option) => ({ ...option, key: "" }));
  const [best, added] = [found[0]?.name, { name: text, isNew: true, key: "" }];
  if (best === text) return found;
  if (best && (isSame(best) || abbreviations.get(text) === best)) return [...found, added];
  const isShort = best && !isNumeral(text) && begins(best) && !fits(best, (a, b) => a === b);
  return isShort ? [{ ...found[0], isGuess: true }, ...found.slice(1), added] : [added, ...found];
}

function showChoices() {
  if (hasTags()) return showTags();
  const text = typed.value.trim();
  const keys = new Map(status.classes.map(({ name, key }) => [name, key]));
  const all = current.classes.map(([name, share]) => ({ name, share, key: keys.get(name) ?? "" }));
  const keyed = text && !isWriting && all.find(({ key }) => key === text);
  const own = keyed || all.find(({ name }) => name === current.label && !current.sides);
  const isNumber = status.task === "regression";
  const isSearch = text && !keyed;
  choices =
    isNumber ? []
    : isSearch ? matching(all, text)
    : all.filter((choice, i) => showsAll || i < MOST_CHOICES || choice === own);
  isChosen = false;
  $("#choices").replaceChildren(...choices.map(choiceButton));
  mark(isSearch ? 0 : own ? choices.indexOf(own) : choices[0]?.share != null ? 0 : -1);
  typed.placeholder =
    isNumber ? "Type a number" : all.length ? "Type to find a class, or to add one" : "Name its class";
  $("#hint").replaceChildren(...(isNumber ? numberHint() : classHint(all.length, text)));
}

function choiceButton({ name, share, key, isNew }) {
  const description = status.classes.find((other) => other.name === name)?.description;
  const button = element(
    isNew ? "button.choice.new" : "button.choice",
    // The second click of a double click would land on the next row.
    { type: "button", onclick: (event) => (hasTags() ? toggleTag(name) : event.detail < 2 && give(name, isNew)) },
    element("kbd", {}, isNew ? "+" : key),
    cut(isNew ? `New class “${name}”` : name),
    share != null && element("span.quiet", {}, percent(share)),
    description && element("span.guide", { title: description, dir: "auto" }, description),
  );
  return withShare(button, share ?? 0);
}

function mark(position) {
  marked = position;
  [...$("#choices").children].forEach((node, i) => node.classList.toggle("marked", i === marked));
}

const blindReason = () =>
  !current.at_random ? ""
  : current.was_in_grid ? "You confirmed this row in a grid. To test the model, label it again alone. "
  : "This row tests the model, so its guess is hidden. ";

function classHint(count, text) {
  if (!count) {
    const other = link("The target is a number", () => act("task", { task: "regression" }));
    return ["Type a name and press Enter. Add the other classes as you meet them. ", other];
  }
  if (text && !choices[marked]?.isNew && choices.at(-1).name !== choices[marked]?.name) {
    return ["Enter takes the highlighted class. Shift and Enter adds what you typed as a new one."];
  }
  const why = text ? "" : blindReason();
  if (text || choices.length === count) {
    const how = marked < 0 ? "Press a class's key, or type a name." : "Enter takes the highlighted class.";
    return [why, how];
  }
  const showAll = () => {
    showsAll = true;
    showChoices();
  };
  const which = choices[0].share == null ? "The first" : "The likeliest";
  return [why, `${which} of ${whole(count)} classes. `, link("Show all", showAll)];
}

function numberHint() {
  if (current.expected) {
    const [value, low, high] = current.expected.map((number) => amount(number, 15));
    return [`The model expects ${value}, and most likely between ${low} and ${high}.`];
  }
  const other = link("The target is a class", () => act("task", { task: "classification" }));
  return ["Type the number and press Enter. ", status.n_labelled ? "" : other];
}

// What was typed stays in the box, for a second Enter.
function holdBack() {
  clearTimeout(keyTimer);
  typed.select();
  if (busy) wasEarly = true;
  else say(TOO_EARLY, "warn");
}

async function submit(asNew = false) {
  clearTimeout(keyTimer);
  const text = typed.value.trim();
  const choice = choices[marked];
  if (busy || (!text && !isChosen && performance.now() - shownAt < GLANCE_MS)) return holdBack();
  if (hasTags()) return submitTags(asNew);
  if (status.task === "regression" || asNew) return text && give(text, asNew);
  if (!choice) return;
  const name = choice.isGuess && !isChosen ? await askWhichClass(text, choice.name) : choice.name;
  if (name && choice.isGuess && name !== text) abbreviations.set(text, name);
  if (name) give(name, choice.isNew || name !== choice.name);
}

// A lone digit takes its class after a pause. Where it could well be the start of a name, only
// Enter does.
function awaitKey() {
  const digit = typed.value;
  const owner = !isWriting && status.classes.find(({ key }) => key && key === digit);
  const continues = ({ name }) =>
    name !== owner.name && name.length > 1 && (name.startsWith(digit) || isNumeral(name));
  if (!owner || status.classes.some(continues)) return;
  keyTimer = setTimeout(busy ? holdBack : () => $("dialog[open]") || submit(), KEY_PAUSE_MS);
}

// Whether the key was used. Any other that writes a character goes on to the box.
function answerKey({ key, shiftKey, repeat, target }) {
  if (hasTags() && tagKey({ key, repeat, target })) return true;
  if (key === "ArrowDown" || key === "ArrowUp") {
    const step = key === "ArrowDown" ? 1 : marked < 0 ? 0 : -1;
    clearTimeout(keyTimer);
    isChosen = true;
    if (choices.length) mark((marked + step + choices.length) % choices.length);
  } else if (key === "Enter" && !target.closest("button, a, summary")) {
    if (!repeat) submit(shiftKey);
  } else if (key === "Escape") {
    clearTimeout(keyTimer);
    isWriting = false;
    restore("");
  } else if (key === "ArrowRight" && !typed.value) {
    if (!repeat) skip();
  } else if (key === "Delete" && !typed.value && current.label !== null) {
    act("unlabel", { row: current.row, was: current.label });
  } else if (!(repeat && /^\d$/.test(key))) {
    if (key.length === 1 && key !== " ") typed.focus();
    return false;
  }
  return true;
}

typed.onpointerdown = () => {
  clearTimeout(keyTimer);
  isWriting = true;
};
typed.oninput = ({ inputType }) => {
  clearTimeout(keyTimer);
  showChoices();
  if (inputType === "insertText" && !hasTags()) awaitKey();
  if (!typed.value && !isWriting) focusAnswer();
};
$("#answer").onsubmit = (event) => {
  event.preventDefault();
  submit();
};
$("#undo").onclick = undo;
$("#skip").onclick = skip;
$("#reopen").onclick = () => act("reopen");
